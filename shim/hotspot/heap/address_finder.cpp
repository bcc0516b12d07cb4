#include "shim/hotspot/heap/address_finder.hpp"

namespace memstat::hotspot::heap {
namespace {

// Each takes some hundred bytes of text. Past the first number a new one has only its root, and then not
// that.
constexpr std::size_t kMostWithPaths = 4096;
constexpr std::size_t kMostWithRoots = 8192;

}  // namespace

void AddressFinder::claim(PathId path, Address klass, Evidence evidence) {
  auto found = numbers_.find({path, klass});
  if (found == numbers_.end()) {
    if (records_.size() >= kMostWithPaths) path = paths_.cut_to_root(path);
    if (records_.size() >= kMostWithRoots && !numbers_.contains({path, klass}))
      path = std::min(path, kUnknownPath);
    found = numbers_.try_emplace({path, klass}, records_.size()).first;
    if (found->second == records_.size()) {
      records_.push_back({path, klass, 0});
      targets_.add_holder(path == kAwaitingPath ? BlockState::awaiting_gc : BlockState::held,
                          paths_.root_of(path));
    }
  }
  ++records_[found->second].addresses;
  if (path == kAwaitingPath)
    evidence = evidence == Evidence::field ? Evidence::awaiting : Evidence::inner_awaiting;
  targets_.claim(found->second, evidence);
}

std::vector<Holder> AddressFinder::describe() const {
  std::vector<Holder> holders;
  holders.reserve(records_.size());
  for (const Record& record : records_) {
    holders.push_back(paths_.describe(record.path, record.klass, record.addresses));
  }
  return holders;
}

}  // namespace memstat::hotspot::heap
