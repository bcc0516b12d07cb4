#include "analyzer/explain/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/units.hpp"

namespace memstat::explanation {
namespace {

// A smaller share would point at a bystander.
bool is_fair_share(Bytes bytes, const Finding& finding) {
  return bytes > 0 && bytes >= finding.bytes / 10;
}

// The innermost frame that the user can change.
std::string own_frame(const std::vector<std::string>& frames) {
  const auto found = std::ranges::find_if(frames, [](const std::string& frame) {
    return std::ranges::none_of(std::array{"java.", "javax.", "jdk.", "sun.", "com.sun.", "("},
                                [&](const char* prefix) { return frame.starts_with(prefix); });
  });
  return found != frames.end() ? *found : frames.empty() ? "" : frames.back();
}

template <class Map>
auto largest_entry(const Map& map) {
  return std::ranges::max_element(map, {}, [](const auto& entry) { return entry.second.bytes; });
}

// By pool: its bytes in the subject, and its threads.
std::map<std::string, Blocks> pool_changes(const Snapshot& before, const Snapshot& after,
                                           const Subject& subject) {
  std::map<std::string, Blocks> changes;
  for (const auto& [dump, sign] : {std::pair(&before, -1), std::pair(&after, 1)}) {
    for (const ThreadPool& pool : dump->thread_pools) {
      changes[pool.name].bytes += sign * (includes(subject, "Thread") ? pool.stack_resident_bytes
                                                                      : bytes_of(pool.categories, subject));
      changes[pool.name].count += sign * pool.threads;
    }
  }
  return changes;
}

void add_mapped_files(const Resident& resident, Finding& finding) {
  const ResidentRow* largest = nullptr;
  Bytes all_bytes = 0;
  Bytes deleted_bytes = 0;
  for (const ResidentRow& row : resident.rows) {
    if (row.kind != RowKind::file) continue;
    if (largest == nullptr) largest = &row;
    all_bytes += row.bytes;
    deleted_bytes += row.deleted ? row.bytes : 0;
  }
  if (largest != nullptr) {
    finding.evidence.push_back(fmt::format(
        "{} of mapped files is resident, {} of it in deleted ones. The largest is {}, with {}.",
        format_size(all_bytes), format_size(deleted_bytes), largest->name, format_size(largest->bytes)));
  }
  if (resident.mapping_count && resident.mapping_limit) {
    finding.evidence.push_back(fmt::format("The process has {} of at most {}.",
                                           counted(*resident.mapping_count, "mapping"),
                                           *resident.mapping_limit));
  }
}

}  // namespace

std::string at_time(const Record& record, Nanoseconds time_ns) {
  return record.is_timed() ? " at " + format_duration(time_ns) : "";
}

std::string counted(Count count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void name_site(const Record& record, const Subject& subject, Finding& finding) {
  const auto site = std::ranges::find_if(record.sites(), [&](const SiteChange& each) {
    return includes(subject, each.category) && each.stack.find("libjimage.so") == std::string::npos;
  });
  if (site == record.sites().end() || !is_fair_share(site->growth_bytes(), finding)) return;
  finding.site = site->description();
  const Count blocks = site->after.blocks - site->before.blocks;
  const std::string in_blocks = blocks <= 0 ? ""
                                            : fmt::format(" in {} of about {}", counted(blocks, "block"),
                                                          format_size(site->growth_bytes() / blocks));
  finding.evidence.push_back(fmt::format("The largest call site is {}: {}{}.", finding.site,
                                         format_size(site->growth_bytes()), in_blocks));
}

void name_peak_site(const Snapshot& dump, const Subject& subject, Finding& finding) {
  const auto freed_bytes = [&](const Site& site) -> Bytes {
    if (!includes(subject, site.category)) return 0;
    if (site.malloc) return site.malloc->peak_bytes.value_or(0) - site.malloc->bytes;
    return site.mmap ? site.mmap->peak_bytes.value_or(0) - site.mmap->committed_bytes : 0;
  };
  const auto site = std::ranges::max_element(dump.sites, {}, freed_bytes);
  if (site == dump.sites.end() || !is_fair_share(freed_bytes(*site), finding)) return;
  std::vector<Site> sites = {*site};
  std::vector<SiteChange> changes;
  take_sites(sites, Side::after, changes);
  finding.site = changes.front().description();
  finding.evidence.push_back(
      fmt::format("The call site {} is {} below its peak.", finding.site, format_size(freed_bytes(*site))));
}

void name_pool(const Snapshot& before, const Snapshot& after, const Subject& subject, Finding& finding) {
  const std::map<std::string, Blocks> changes = pool_changes(before, after, subject);
  const auto largest = largest_entry(changes);
  if (largest == changes.end() || !is_fair_share(largest->second.bytes, finding)) return;
  const auto& [name, change] = *largest;
  const auto pool = std::ranges::find(after.thread_pools, name, &ThreadPool::name);
  if (pool == after.thread_pools.end()) return;
  finding.thread_pool = name;
  if (includes(subject, "Thread")) {
    finding.evidence.push_back(
        fmt::format("The pool \"{}\" gained {}. Its stacks reserve {}, of which {} is resident.", name,
                    counted(change.count, "thread"), format_size(pool->stack_reserved_bytes),
                    format_size(pool->stack_resident_bytes)));
  } else {
    finding.evidence.push_back(fmt::format(
        "The pool \"{}\" ({}) allocated {}.", name,
        pool->threads == 0 ? "now ended" : counted(pool->threads, "thread"), format_size(change.bytes)));
  }
}

void name_java_caller(const Snapshot& before, const Snapshot& after, const Subject& subject,
                      Finding& finding) {
  std::map<std::string, Blocks> methods;
  std::map<std::string, std::map<std::vector<std::string>, Blocks>> stacks;
  for (const auto& [dump, sign] : {std::pair(&before, -1), std::pair(&after, 1)}) {
    for (const JavaCaller& caller : dump->java_callers) {
      if (!includes(subject, caller.category) || caller.frames.empty()) continue;
      const std::string method = own_frame(caller.frames);
      methods[method].bytes += sign * caller.bytes;
      methods[method].count += sign * caller.count;
      stacks[method][caller.frames].bytes += sign * caller.bytes;
    }
  }
  const auto largest = largest_entry(methods);
  if (largest == methods.end() || largest->second.count <= 0) return;
  const auto& [method, change] = *largest;
  // Only the JVM's small record of each thread and loader has a Java stack, so those are counted instead.
  if (includes(subject, "Thread") || includes(subject, "Class")) {
    if (change.count < 10) return;
    finding.evidence.push_back(fmt::format(
        "Most new {} come from {}.", includes(subject, "Thread") ? "threads" : "class loaders", method));
  } else {
    const bool is_sampled = std::ranges::any_of(
        after.notes, [](const Note& note) { return note.reason == reason::kStacksAreLowerBounds; });
    if (!is_sampled && !is_fair_share(change.bytes, finding)) return;
    finding.evidence.push_back(fmt::format("{}{} in {} comes from {}.", is_sampled ? "At least " : "",
                                           format_size(change.bytes), counted(change.count, "block"),
                                           method));
  }
  finding.java_method = method;
  finding.java_stack = largest_entry(stacks[method])->first;
}

void name_compilation(const Snapshot& dump, Finding& finding) {
  const Compilation* largest = nullptr;
  for (const auto* list : {&dump.compilations, &dump.running_compilations}) {
    for (const Compilation& each : *list) {
      if (largest == nullptr || each.peak_arena_bytes > largest->peak_arena_bytes) largest = &each;
    }
  }
  if (largest == nullptr || !is_fair_share(largest->peak_arena_bytes, finding)) return;
  finding.java_method = largest->method;
  finding.thread_pool = largest->thread;
  finding.evidence.push_back(
      fmt::format("{} {} {} to compile {}, from {} after the start.", largest->compiler,
                  largest->arena_bytes ? "has so far taken" : "took", format_size(largest->peak_arena_bytes),
                  largest->method, format_duration(largest->start_ns)));
}

void add_resident_share(const Snapshot& dump, const Subject& subject, Finding& finding) {
  if (includes(subject, "Mapped Files")) return add_mapped_files(dump.resident, finding);
  if (includes(subject, "Thread")) {
    if (dump.resident.transparent_huge_pages == "always") {
      finding.evidence.emplace_back(
          "Transparent huge pages are set to always, which can make idle stacks resident.");
    }
    return;
  }
  Bytes bytes = 0;
  for (const ResidentRow& row : dump.resident.rows) {
    if (row.kind == RowKind::category && includes(subject, row.name)) bytes += row.bytes;
  }
  if (bytes > 0)
    finding.evidence.push_back(fmt::format("{} of {} is resident.", format_size(bytes), finding.owner));
}

}  // namespace memstat::explanation
