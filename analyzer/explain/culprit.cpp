#include "analyzer/explain/culprit.hpp"
#include "report/agent_request.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <utility>

#include "report/categories.hpp"

namespace memstat::explanation {
namespace {

constexpr Count kLeastOpened = 3;

constexpr auto kMemoryOfCategory = std::to_array<std::pair<std::string_view, Memory>>({
    {category::kOther, Memory::direct},
    {category::kZlib, Memory::zlib},
    {category::kMappedFiles, Memory::mapped},
    {category::kThread, Memory::threads},
    {category::kClass, Memory::classes},
    {category::kCompiler, Memory::compiler},
    {category::kJavaHeap, Memory::heap},
    {category::kJvm, Memory::unsplit},
    {category::kMemstat, Memory::jvm},
    // A foreign function that ends in malloc has no library to name.
    {category::kUnknown, Memory::native},
});

auto sides_of(Window window) {
  return std::array{std::pair(window.before, -1), std::pair(window.after, 1)};
}

class Search {
 public:
  Search(const Subject& subject, Window window, Measure measure)
      : subject_(subject), window_(window), measure_(measure) {
    for (const auto& [dump, sign] : sides_of(window)) {
      for (const std::string& name : subject) {
        const Category& category = category_in(*dump, name);
        gain_ += sign * amount(name == category::kJvm ? category.malloc.bytes : category.committed_bytes,
                               category.malloc.count);
      }
    }
    for (const Site& site : window.after->sites) {
      if (site.malloc && is_left_out(site) && includes(subject, site.category))
        gain_ -= amount(site.malloc->bytes, site.malloc->count);
    }
  }

  std::optional<SiteChange> site() const;
  std::optional<PoolChange> pool() const;
  // Those that gained, largest first.
  std::vector<Caller> callers(const AppCode& app) const;

  Amount amount(Bytes bytes, Count blocks) const { return measure_ == Measure::bytes ? bytes : blocks; }
  bool is_fair_share(Amount amount) const { return amount > 0 && amount >= gain_ / 10; }

 private:
  bool is_left_out(const Site& site) const {
    return window_.leaves_out_earlier && !site.frames.empty() &&
           site.frames[0].function.starts_with(agent::kEarlier);
  }

  const Subject& subject_;
  Window window_;
  Measure measure_;
  Amount gain_ = 0;
};

std::optional<SiteChange> Search::site() const {
  // A summary has no sites, and against it every site would seem new.
  if (window_.before->sites.empty() && !window_.before->categories.empty()) return std::nullopt;
  std::vector<SiteChange> changes;
  for (const auto& [dump, sign] : sides_of(window_)) {
    std::vector<Site> sites;
    std::ranges::copy_if(dump->sites, std::back_inserter(sites), [&](const Site& site) {
      // The JDK's own classes, and a heap that cannot be told from the rest of its JVM.
      const bool is_fixed = site.mmap && (site.category == category::kJvm ||
                                          (!site.frames.empty() && site.frames[0].library == "libjimage.so"));
      return includes(subject_, site.category) && !is_fixed && !is_left_out(site);
    });
    take_sites(sites, sign < 0 ? Side::before : Side::after, changes);
  }
  match_sites(changes);
  const auto gain = [&](const SiteChange& site) {
    return amount(site.growth_bytes(), site.after.blocks - site.before.blocks);
  };
  const auto largest = std::ranges::max_element(changes, {}, gain);
  return largest != changes.end() && is_fair_share(gain(*largest)) ? std::optional(*largest) : std::nullopt;
}

std::optional<PoolChange> Search::pool() const {
  const bool is_stacks = includes(subject_, category::kThread);
  std::map<std::string, PoolChange> changes;
  for (const auto& [dump, sign] : sides_of(window_)) {
    for (const ThreadPool& pool : dump->thread_pools) {
      PoolChange& change = changes[pool.name];
      change.bytes += sign * (is_stacks ? pool.stack_resident_bytes : bytes_of(pool.categories, subject_));
      change.threads += sign * pool.threads;
      if (sign > 0) change.now = pool;
    }
  }
  const auto largest = std::ranges::max_element(changes, {}, [&](const auto& entry) {
    return std::pair(is_stacks ? entry.second.threads : 0, entry.second.bytes);
  });
  if (largest == changes.end() || measure_ != Measure::bytes) return std::nullopt;
  const PoolChange& change = largest->second;
  return (is_stacks ? change.threads > 0 : is_fair_share(change.bytes)) ? std::optional(change)
                                                                        : std::nullopt;
}

std::vector<Caller> Search::callers(const AppCode& app) const {
  std::map<Stack, Blocks> stacks;
  for (const auto& [dump, sign] : sides_of(window_)) {
    for (const JavaCaller& caller : dump->java_callers) {
      if (!includes(subject_, caller.category) || caller.frames.empty()) continue;
      stacks[caller.frames].bytes += sign * caller.bytes;
      stacks[caller.frames].count += sign * caller.count;
    }
  }
  // Each with the amount of the stack that it shows.
  std::map<std::string, std::pair<Caller, Amount>> lines;
  for (const auto& [stack, gain] : stacks) {
    Caller each{.stack = stack, .app_index = static_cast<std::size_t>(app.find_in(stack) - stack.begin())};
    auto& [caller, shown] = lines[each.line()];
    caller.bytes += gain.bytes;
    caller.count += gain.count;
    if (amount(gain.bytes, gain.count) <= shown) continue;
    shown = amount(gain.bytes, gain.count);
    caller.stack = std::move(each.stack);
    caller.app_index = each.app_index;
  }
  std::vector<Caller> callers;
  for (auto& [line, entry] : lines) {
    if (entry.second > 0 && entry.first.bytes > 0) callers.push_back(std::move(entry.first));
  }
  std::ranges::stable_sort(callers, std::greater(),
                           [&](const Caller& each) { return amount(each.bytes, each.count); });
  return callers;
}

std::span<const std::string> frames_below_app(const Caller& caller) {
  return std::span(caller.stack).first(caller.app_index);
}

// In the words that libraries.toml matches.
const char* way_in(const Caller& caller) {
  if (caller.api().empty() || is_jdk_frame(caller.api())) return "";
  return method_of(caller.api()).ends_with(".<init>") ? "\nthrough a library's constructor"
                                                      : "\nthrough a library";
}

// An iterator or a stream takes most of its memory when it is first used, but is lost where it is made.
std::optional<Caller> find_opener(std::span<const Caller> callers) {
  const Caller& user = callers.front();
  if (user.api().empty() || user.opens()) return std::nullopt;
  const auto kinship = [&](const Caller& opener) {
    if (!opener.opens() || opener.count < std::max(kLeastOpened, user.count / 100)) return 0;
    const bool is_same_object =
        (!user.library.object.empty() && opener.library.object == user.library.object) ||
        class_of(opener.api()) == class_of(user.api());
    return (is_same_object ? 2 : 0) +
           (method_of(opener.app_method()) == method_of(user.app_method()) ? 1 : 0);
  };
  const auto best = std::ranges::max_element(callers, {}, kinship);
  return kinship(*best) > 0 ? std::optional(*best) : std::nullopt;
}

// Running a generated class can make as many more, so the line that calls the library that prevails is
// blamed.
std::optional<Caller> find_generator(std::span<const Caller> callers, const std::string& library) {
  const auto calls_it = [&](const Caller& caller) {
    return caller.count >= callers.front().count / 4 &&
           look_up_library(Memory::classes, "", frames_below_app(caller)).name == library;
  };
  if (library.empty() || calls_it(callers.front())) return std::nullopt;
  const auto found = std::ranges::find_if(callers, calls_it);
  return found == callers.end() ? std::nullopt : std::optional(*found);
}

bool is_earlier(const Culprit& culprit) {
  return culprit.site && culprit.site->description().starts_with(agent::kEarlier);
}

// JDK 8 has no Other, and files Unsafe's memory under Internal. So does a stripped JVM, under its one
// category.
bool is_direct_after_all(const Subject& subject, const Snapshot& dump, const Culprit& culprit,
                         std::span<const Caller> callers) {
  if (!includes(subject, category::kInternal) && !includes(subject, category::kJvm)) return false;
  if (!callers.empty() && callers.front().stack.front().find("llocateMemory") != std::string::npos)
    return true;
  // Only the holder of a direct buffer gives an earlier block that category.
  if (is_earlier(culprit)) return includes(subject, category::kInternal);
  if (culprit.site) return culprit.site->stack.find("Unsafe_") != std::string::npos;
  return includes(subject, category::kInternal) && category_in(dump, category::kOther).name.empty() &&
         category_in(dump, category::kMetaspace).name.empty();
}

}  // namespace

bool Caller::opens() const {
  return !api().empty() &&
         (is_opener(api()) || std::ranges::any_of(frames_below_app(*this), [](const std::string& frame) {
            return method_of(frame).ends_with(".<init>");
          }));
}

bool is_applications(Memory memory) {
  return memory == Memory::native || memory == Memory::direct || memory == Memory::zlib;
}

bool may_be_requested(Memory memory) {
  return is_applications(memory) || memory == Memory::jvm || memory == Memory::threads;
}

bool is_requested(const Culprit& culprit) {
  return is_applications(culprit.memory) || culprit.library.blame == Blame::caller;
}

Memory memory_of(const Subject& subject, const Snapshot& dump) {
  for (const auto& [name, memory] : kMemoryOfCategory) {
    if (name == subject.front())
      return memory == Memory::native && dump.source == Source::nmt ? Memory::jvm : memory;
  }
  return is_hotspot_category(subject.front()) ? Memory::jvm : Memory::native;
}

Culprit find_culprit(const AppCode& app, const Subject& subject, Window window, Measure measure,
                     const std::string& hint) {
  const Search search(subject, window, measure);
  Culprit culprit{.memory = memory_of(subject, *window.after), .site = search.site(), .pool = search.pool()};
  std::vector<Caller> callers = search.callers(app);

  Amount named = 0;
  for (const Caller& caller : callers) {
    named += search.amount(caller.bytes, caller.count);
  }
  // Only the JVM's small record of a thread or a class has a stack. An older dump's sampled stacks miss most
  // bytes.
  const bool is_partial = culprit.memory == Memory::threads || culprit.memory == Memory::classes ||
                          note_on(*window.after, feature::kJavaStacks) == reason::kStacksAreLowerBounds;
  if (!is_partial && !search.is_fair_share(named)) callers.clear();
  if (is_direct_after_all(subject, *window.after, culprit, callers)) culprit.memory = Memory::direct;

  const std::string site = !culprit.site         ? ""
                           : is_earlier(culprit) ? culprit.site->description()
                                                 : culprit.site->stack;
  const std::string native = "category " + subject.front() + "\n" + site + hint;
  culprit.library = look_up_library(culprit.memory, native, {});
  if (callers.empty()) return culprit;
  for (Caller& caller : callers) {
    caller.library = look_up_library(culprit.memory, native + way_in(caller), frames_below_app(caller));
  }
  const auto share = [&](const Caller& caller) { return search.amount(caller.bytes, caller.count); };
  // Classes and threads come from all over a program as it starts.
  if (share(callers.front()) < named / 10 && is_partial) return culprit;
  culprit.largest = callers.front();
  if (is_applications(culprit.memory) && callers.front().library.blame != Blame::pool)
    culprit.opener = find_opener(callers);
  if (culprit.memory == Memory::classes) culprit.opener = find_generator(callers, culprit.library.name);
  const Caller& blamed = culprit.opener ? *culprit.opener : callers.front();
  if (callers.size() > 1 && share(callers[1]) >= share(callers[0]) / 4 &&
      callers[1].line() != blamed.line()) {
    culprit.second = callers[1];
  }
  culprit.library = blamed.library;
  return culprit;
}

}  // namespace memstat::explanation
