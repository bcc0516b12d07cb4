#include "analyzer/export/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/printable.hpp"

namespace memstat {
namespace {

using Frames = std::vector<std::string>;
using Amounts = std::map<Frames, Blocks>;

std::string name_of(const Frame& frame) {
  if (!frame.function.empty()) return frame.function;
  if (frame.library.empty()) return "[generated code]";
  return fmt::format("{}+{:#x}", frame.library, frame.offset);
}

Frames names_of(const Site& site) {
  Frames names(site.frames.size());
  std::ranges::transform(site.frames, names.begin(), name_of);
  return names;
}

// A category's bytes, which stacks draw on until none are left. A dump is not one instant, and NMT lists
// arena chunks at their sites as well as under their arenas, so the sites can claim more than there is.
class Share {
 public:
  Share(const Category& category, Amounts& amounts)
      : name_(printable(category.name)),
        left_bytes_(category.committed_bytes),
        left_count_(category.malloc.count),
        amounts_(amounts) {}

  void take(const Frames& innermost_first, Bytes bytes, Count count = 0) {
    bytes = std::min(bytes, left_bytes_);
    if (bytes <= 0) return;
    count = std::min(count, left_count_);
    left_bytes_ -= bytes;
    left_count_ -= count;

    Frames frames{name_};
    std::transform(innermost_first.rbegin(), innermost_first.rend(), std::back_inserter(frames), printable);
    Blocks& amount = amounts_[frames];
    amount.bytes += bytes;
    amount.count += count;
  }

  void take_rest(const Frames& frames) { take(frames, left_bytes_, left_count_); }

 private:
  std::string name_;
  Bytes left_bytes_;
  Count left_count_;
  Amounts& amounts_;
};

struct Claims {
  std::vector<const Site*> sites;
  std::vector<const JavaCaller*> java_callers;
};

void add_category(const Category& category, const Claims& claims, Amounts& amounts) {
  Share share(category, amounts);
  share.take({"[thread stacks]"}, category.stack.committed_bytes);
  for (const JavaCaller* caller : claims.java_callers) {
    share.take(caller->frames, caller->bytes, caller->count);
  }
  for (const Site* site : claims.sites) {
    if (site->mmap) share.take(names_of(*site), site->mmap->committed_bytes);
    if (site->malloc && claims.java_callers.empty())
      share.take(names_of(*site), site->malloc->bytes, site->malloc->count);
  }
  share.take({"[arenas]"}, category.arena.bytes);
  if (!claims.java_callers.empty()) return share.take_rest({"[no Java caller]"});
  share.take_rest(claims.sites.empty() ? Frames() : Frames{"[no call site]"});
}

void add_dump(const Snapshot& snapshot, Callers callers, Amounts& amounts) {
  std::map<std::string_view, Claims> claims;
  for (const Site& site : snapshot.sites) {
    claims[site.category].sites.push_back(&site);
  }
  for (const JavaCaller& caller : snapshot.java_callers) {
    if (callers != Callers::native) claims[caller.category].java_callers.push_back(&caller);
  }

  Bytes omitted_bytes = snapshot.total.committed_bytes;
  for (const Category& category : snapshot.categories) {
    add_category(category, claims[category.name], amounts);
    omitted_bytes -= category.committed_bytes;
  }
  if (omitted_bytes > 0) amounts[{"[omitted categories]"}].bytes += omitted_bytes;
}

}  // namespace

std::vector<Stack> live_stacks(std::span<const Snapshot> dumps, Callers callers) {
  Amounts amounts;
  for (const Snapshot& dump : dumps) {
    add_dump(dump, callers, amounts);
  }
  std::vector<Stack> stacks;
  stacks.reserve(amounts.size());
  for (const auto& [frames, amount] : amounts) {
    stacks.push_back({frames, amount.bytes, amount.count});
  }
  return stacks;
}

}  // namespace memstat
