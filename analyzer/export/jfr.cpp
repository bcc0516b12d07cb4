#include "analyzer/export/jfr.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analyzer/export/jfr_types.hpp"
#include "report/printable.hpp"
#include "report/strings.hpp"

namespace memstat {
namespace {

// `jfr print` fails on a descriptor that stops inside a parameter.
bool is_whole_descriptor(std::string_view descriptor) {
  for (std::size_t at = 1; at < descriptor.size(); ++at) {
    if (descriptor[at] == ')') return descriptor.rfind(')') == at;
    if (descriptor[at] == 'L') at = std::min(descriptor.find(';', at), descriptor.size());
  }
  return false;
}

class Recording {
 public:
  void add(const Snapshot& dump) {
    Nanoseconds now_ns = dump.process.value().time_ns;
    add_memory(dump, now_ns);
    for (const CompilerQueue& queue : dump.compiler_queues) {
      add_queue(queue, now_ns);
    }
    for (const HeapRegion& region : dump.heap_regions) {
      chunk_.add_event("jdk.ShenandoahHeapRegionInformation",
                       {now_ns, region.index, printable(region.state),
                        static_cast<std::int64_t>(region.start), region.used_bytes});
    }
    // These two are histories, which overlap from one dump to the next.
    for (const Compilation& compilation : dump.compilations) {
      if (compile_ids_.insert(compilation.compile_id).second) add_compilation(compilation);
    }
    for (const RegionChange& change : dump.region_changes) {
      if (change_numbers_.insert(change.sequence).second) add_change(change);
    }
  }

  std::string finish(const ProcessInfo& last) const {
    return chunk_.finish(last.start_unix_ns, last.time_ns);
  }

 private:
  void add_memory(const Snapshot& dump, Nanoseconds now_ns) {
    chunk_.add_event("jdk.NativeMemoryUsageTotal",
                     {now_ns, dump.total.reserved_bytes, dump.total.committed_bytes});
    for (const Category& category : dump.categories) {
      chunk_.add_event("jdk.NativeMemoryUsage",
                       {now_ns, printable(category.name), category.reserved_bytes, category.committed_bytes});
    }
  }

  void add_queue(const CompilerQueue& queue, Nanoseconds now_ns) {
    chunk_.add_event(
        "jdk.CompilerQueueUtilization",
        {now_ns, lowercase(printable(queue.compiler)), std::lround(queue.added_per_second),
         std::lround(queue.removed_per_second), queue.queue_size, queue.peak_queue_size, queue.added,
         queue.removed, queue.total_added, queue.total_removed, queue.compiler_threads, queue.estimated});
  }

  // Splits "java.lang.String::indexOf(II)I". What does not fit that form stays in the name.
  std::int64_t add_method(std::string name) {
    std::string holder;
    if (std::size_t colons = name.find("::"); colons != std::string::npos) {
      holder = name.substr(0, colons);
      name.erase(0, colons + 2);
    }
    std::string descriptor = "()";
    if (std::size_t open = name.rfind('(');
        open != std::string::npos && is_whole_descriptor(name.substr(open))) {
      descriptor = name.substr(open);
      name.erase(open);
    }
    std::ranges::replace(holder, '.', '/');
    return chunk_.add_constant("jdk.types.Method",
                               {chunk_.add_constant("java.lang.Class", {holder}), name, descriptor});
  }

  void add_compilation(const Compilation& compilation) {
    std::int64_t thread =
        chunk_.add_constant("java.lang.Thread", {printable(compilation.thread), compilation.thread_id});
    chunk_.add_event("jdk.Compilation",
                     {compilation.start_ns, compilation.duration_ns, thread, compilation.compile_id,
                      lowercase(printable(compilation.compiler)), add_method(printable(compilation.method)),
                      compilation.tier, compilation.osr, compilation.peak_arena_bytes});
  }

  void add_change(const RegionChange& change) {
    chunk_.add_event("jdk.ShenandoahHeapRegionStateChange",
                     {change.time_ns, change.index, printable(change.from), printable(change.to),
                      static_cast<std::int64_t>(change.start), change.used_bytes, change.inferred});
  }

  std::vector<jfr::Type> types_ = jfr::hotspot_types();
  jfr::Chunk chunk_{types_};
  std::set<std::int64_t> compile_ids_;
  std::set<Count> change_numbers_;
};

}  // namespace

std::string export_jfr(std::span<const Snapshot> dumps) {
  Recording recording;
  for (const Snapshot& dump : dumps) {
    recording.add(dump);
  }
  return recording.finish(dumps.back().process.value());
}

}  // namespace memstat
