#include "shim/hotspot/jvm_figures.hpp"

#include <algorithm>

#include "shim/hotspot/arenas.hpp"
#include "shim/hotspot/jit/watch.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/perf_counters.hpp"
#include "shim/hotspot/reservations.hpp"
#include "shim/hotspot/sizing.hpp"
#include "shim/hotspot/tags.hpp"
#include "shim/track/losses.hpp"

namespace memstat::hotspot {
namespace {

void add_heap_file(Snapshot& snapshot) {
  const std::optional<HeapFile> file = measure_heap_file();
  if (!file) return;
  Space& heap =
      find_or_add_category(snapshot, track::category_names[track::ledger.sites[file->site].category]).mmap;
  heap.committed_bytes += file->allocated_bytes;
  heap.peak_bytes = heap.peak_bytes.value_or(0) + file->peak_bytes;
}

void add_nmt_overhead(Snapshot& snapshot, const track::Readings& readings) {
  Bytes bytes = 0;
  for (track::AccountId id = 0; id < readings.accounts.size(); ++id) {
    bytes += readings.accounts[id].count * track::ledger.accounts[id].key.overhead_bytes;
  }
  if (bytes != 0)
    find_or_add_category(snapshot, category::kNativeMemoryTracking).tracking_overhead_bytes = bytes;
}

void add_arenas(Snapshot& snapshot) {
  const std::optional<ArenasByTag> arenas = measure_arenas();
  if (!arenas) {
    return snapshot.notes.push_back(
        {feature::kArenas,
         "the JVM's chunk pools could not be read, so all arena memory is under Arena Chunk"});
  }
  for (auto [tag, arena] : *arenas) {
    // The counters were read a moment before the arenas.
    Bytes& chunk_bytes = find_or_add_category(snapshot, category::kArenaChunk).malloc.bytes;
    arena.bytes = std::min(arena.bytes, chunk_bytes);
    chunk_bytes -= arena.bytes;
    if (tag_name(tag) == category::kCompiler) arena.peak_bytes = jit::arena_peak_bytes(arena.bytes);
    find_or_add_category(snapshot, tag_name(tag)).arena = arena;
  }
}

// From JDK 11, NMT's count includes array classes, which the performance counters leave out.
void add_class_count(Snapshot& snapshot, const LibJvm& jvm) {
  const Extent instances = jvm[JvmSymbol::instance_class_count];
  const Extent arrays = jvm[JvmSymbol::array_class_count];
  if (instances.size == sizeof(Count) && arrays.size == sizeof(Count)) {
    const Count instance_count = *reinterpret_cast<const volatile Count*>(instances.start);
    const Count array_count = *reinterpret_cast<const volatile Count*>(arrays.start);
    find_or_add_category(snapshot, category::kClass).classes = {instance_count + array_count, instance_count,
                                                                array_count};
    return;
  }
  PerfCounters counters = read_perf_counters();
  if (!counters.contains("java.cls.loadedClasses")) return;
  find_or_add_category(snapshot, category::kClass).classes =
      ClassCounts{counters["java.cls.loadedClasses"] + counters["java.cls.sharedLoadedClasses"] -
                  counters["java.cls.unloadedClasses"] - counters["java.cls.sharedUnloadedClasses"]};
}

std::string why_coarse(const LibJvm& jvm) {
  const char* cause = !jvm.is_hotspot() ? "this JVM is not HotSpot"
                      : jvm.module->symbols.has_locals()
                          ? "this libjvm.so has no table of memory tags"
                          : "libjvm.so is stripped and its debug file is not installed";
  return std::string(cause) + ", so the JVM's own memory is all under JVM";
}

}  // namespace

Category& find_or_add_category(Snapshot& snapshot, std::string_view name) {
  const auto found = std::ranges::find(snapshot.categories, name, &Category::name);
  if (found != snapshot.categories.end()) return *found;
  return snapshot.categories.emplace_back(
      Category{.name = std::string(name), .malloc = {0, 0, 0, 0}, .mmap = {.peak_bytes = 0}});
}

void add_jvm_figures(Snapshot& snapshot, const track::Readings& readings) {
  const LibJvm* jvm = libjvm();
  if (jvm == nullptr) return;
  add_heap_file(snapshot);
  if (!jvm->has_tags()) return snapshot.notes.push_back({feature::kCategories, why_coarse(*jvm)});
  add_nmt_overhead(snapshot, readings);
  // Most arenas are then in blocks that have no tag.
  if (!track::came_late) add_arenas(snapshot);
  add_class_count(snapshot, *jvm);
  add_metaspace_usage(find_or_add_category(snapshot, category::kClass));
}

}  // namespace memstat::hotspot
