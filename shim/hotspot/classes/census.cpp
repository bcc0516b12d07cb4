#include "shim/hotspot/classes/census.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "shim/hotspot/classes/graph.hpp"
#include "shim/hotspot/classes/name_pattern.hpp"
#include "shim/hotspot/libjvm.hpp"

namespace memstat::hotspot::classes {
namespace {

// Loaders and classes together. It bounds the time, and ends a list that a race has made a circle of.
constexpr Count kMostSteps = 2'000'000;
constexpr std::size_t kMostGroupsTallied = 2048;
constexpr std::size_t kMostListed = 32;
constexpr int kAttempts = 3;

class Census {
 public:
  explicit Census(Graph graph) : graph_(std::move(graph)) {}

  // False where a list changed under it, or is not laid out as we think.
  bool count_classes();
  // A loader that has only delegated has no data, and is found as another's parent, as jcmd finds it.
  // False where a collection moved the loaders meanwhile.
  bool count_idle_parents();
  bool is_cut_short() const { return steps_ >= kMostSteps; }
  void write_to(Snapshot& snapshot) const;

 private:
  // Null for what is no loader's class.
  LoaderGroup* group_of(Address loader_class);
  void tally(const std::string& name, const LoaderGroup& loader, bool hidden);

  Graph graph_;
  Count steps_ = 0;
  // By name, since a type of loader can itself be loaded many times.
  std::map<std::string, LoaderGroup> loaders_;
  std::map<Address, LoaderGroup*> loaders_by_class_;
  std::vector<Address> loaders_data_;
  std::map<std::tuple<std::string, const LoaderGroup*, bool>, Count> classes_;
};

LoaderGroup* Census::group_of(Address loader_class) {
  const auto [known, is_new] = loaders_by_class_.try_emplace(loader_class);
  if (is_new && graph_.is_loader_class(loader_class)) {
    const std::string type = external_name(graph_.name_of(loader_class));
    known->second = &loaders_.try_emplace(type, LoaderGroup{type}).first->second;
  }
  return known->second;
}

// Most names occur once. Dropping the rarer half now and then bounds our memory, and leaves a large group at
// most a few short.
void Census::tally(const std::string& name, const LoaderGroup& loader, bool hidden) {
  ++classes_[{name_pattern(name), &loader, hidden}];
  if (classes_.size() < kMostGroupsTallied) return;
  for (Count rare = 1; classes_.size() > kMostGroupsTallied / 2; rare *= 2) {
    std::erase_if(classes_, [&](const auto& entry) { return entry.second <= rare; });
  }
}

bool Census::count_classes() {
  LoaderGroup& boot = loaders_[kBootLoader] = {kBootLoader};
  for (Address data = graph_.first_data(); data != 0 && ++steps_ < kMostSteps;
       data = graph_.next_data(data)) {
    LoaderGroup* loader = graph_.is_of_boot_loader(data) ? &boot : group_of(graph_.loader_class(data));
    if (loader == nullptr) return false;
    const bool holds_hidden_class = graph_.holds_hidden_class(data);
    if (!holds_hidden_class) {
      ++loader->loaders;
      loaders_data_.push_back(data);
    }
    for (Address klass = graph_.first_class(data); klass != 0 && ++steps_ < kMostSteps;
         klass = graph_.next_class(klass)) {
      if (!graph_.belongs_to(klass, data)) return false;
      const std::string name = graph_.name_of(klass);
      const bool hidden = holds_hidden_class || is_hidden_name(name);
      ++(hidden ? loader->hidden_classes : loader->classes);
      if (!name.starts_with('[')) tally(name, *loader, hidden);
    }
  }
  // The boot loader is the oldest, and so ends the list.
  return boot.loaders == 1 || is_cut_short();
}

bool Census::count_idle_parents() {
  const auto locate = [&] {
    std::vector<Address> objects(loaders_data_.size());
    std::ranges::transform(loaders_data_, objects.begin(),
                           [&](Address data) { return graph_.loader_object(data); });
    std::ranges::sort(objects);
    return objects;
  };
  const std::vector<Address> known = locate();
  std::set<Address> idle;
  std::map<LoaderGroup*, Count> found;
  for (const Address loader : known) {
    for (Address parent = graph_.parent_of(loader);
         parent != 0 && !std::ranges::binary_search(known, parent) && idle.insert(parent).second;
         parent = graph_.parent_of(parent)) {
      LoaderGroup* group = group_of(graph_.class_of(parent));
      if (group == nullptr) return false;
      ++found[group];
    }
  }
  if (!idle.empty() && locate() != known) return false;
  for (const auto& [group, count] : found) {
    group->loaders += count;
  }
  return true;
}

void Census::write_to(Snapshot& snapshot) const {
  std::vector<LoaderGroup>& loaders = snapshot.class_loaders;
  for (const auto& [type, group] : loaders_) {
    if (group.loaders + group.hidden_classes > 0) loaders.push_back(group);
  }
  std::ranges::stable_sort(loaders, std::greater(), [](const LoaderGroup& group) {
    return group.loaders + group.classes + group.hidden_classes;
  });
  loaders.resize(std::min(loaders.size(), kMostListed));

  std::vector<ClassGroup>& groups = snapshot.class_groups;
  for (const auto& [key, count] : classes_) {
    const auto& [name, loader, hidden] = key;
    if (count > 1) groups.push_back({name, loader->type, hidden, count});
  }
  std::ranges::stable_sort(groups, std::greater(), &ClassGroup::classes);
  groups.resize(std::min(groups.size(), kMostListed));
}

}  // namespace

void add_census(Snapshot& snapshot) {
  if (libjvm() == nullptr) return;
  const auto note = [&](const char* reason) { snapshot.notes.push_back({feature::kClasses, reason}); };
  for (int attempt = 1; attempt <= kAttempts; ++attempt) {
    std::optional<Graph> graph = Graph::find();
    if (!graph) return note("this JVM's list of class loaders has an unknown layout");
    if (graph->first_data() == 0) return;
    Census census(std::move(*graph));
    if (!census.count_classes()) continue;
    if (!census.count_idle_parents()) {
      if (attempt < kAttempts) continue;
      note("the heap was being collected, so loaders that only delegate are left out");
    }
    if (census.is_cut_short()) note("there are too many classes to count them all; the oldest are left out");
    return census.write_to(snapshot);
  }
  note("the JVM's list of class loaders kept changing, or has an unknown layout");
}

}  // namespace memstat::hotspot::classes
