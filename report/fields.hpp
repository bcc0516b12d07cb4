// The members of each struct of the model, for writing and reading JSON alike.
#pragma once

#include <concepts>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "report/snapshot.hpp"

namespace memstat {

template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;
template <class T>
inline constexpr bool kIsVector = false;
template <class T>
inline constexpr bool kIsVector<std::vector<T>> = true;

// MEMSTAT_VISIT recurses over its arguments, one step for each of the 64 rescans that MEMSTAT_RESCAN forces.
#define MEMSTAT_RESCAN(...) \
  MEMSTAT_RESCAN16(MEMSTAT_RESCAN16(MEMSTAT_RESCAN16(MEMSTAT_RESCAN16(__VA_ARGS__))))
#define MEMSTAT_RESCAN16(...) MEMSTAT_RESCAN4(MEMSTAT_RESCAN4(MEMSTAT_RESCAN4(MEMSTAT_RESCAN4(__VA_ARGS__))))
#define MEMSTAT_RESCAN4(...) MEMSTAT_RESCAN1(MEMSTAT_RESCAN1(MEMSTAT_RESCAN1(MEMSTAT_RESCAN1(__VA_ARGS__))))
#define MEMSTAT_RESCAN1(...) __VA_ARGS__
#define MEMSTAT_CALL ()
#define MEMSTAT_VISIT_REST() MEMSTAT_VISIT
#define MEMSTAT_VISIT(member, ...) \
  visit(#member, object.member);   \
  __VA_OPT__(MEMSTAT_VISIT_REST MEMSTAT_CALL(__VA_ARGS__))

// Defines for_each_field(object, visit), which calls visit(key, member). The structured binding stops the
// build when a struct has a member that its list lacks.
#define MEMSTAT_FIELDS(Type, ...)                           \
  template <class Object, class Visit>                      \
  requires std::same_as<std::remove_const_t<Object>, Type>  \
  void for_each_field(Object& object, const Visit& visit) { \
    [[maybe_unused]] auto& [__VA_ARGS__] = object;          \
    MEMSTAT_RESCAN(MEMSTAT_VISIT(__VA_ARGS__))              \
  }

MEMSTAT_FIELDS(Blocks, bytes, count, peak_bytes, peak_count)
MEMSTAT_FIELDS(Space, reserved_bytes, committed_bytes, peak_bytes)
MEMSTAT_FIELDS(CategoryBytes, name, bytes, blocks)
MEMSTAT_FIELDS(TimelinePoint, time_ns, rss_bytes, cgroup_charge_bytes, gc_count, threads, categories, cgroup,
               old_gc_count, classes)
MEMSTAT_FIELDS(Compilation, compile_id, compiler, method, tier, osr, thread, thread_id, start_ns, duration_ns,
               peak_arena_bytes, arena_bytes)
MEMSTAT_FIELDS(CompilerTotals, compiler, compilations, duration_ns, sum_of_peaks_bytes, largest_peak_bytes)
MEMSTAT_FIELDS(CompilerQueue, compiler, queue_size, peak_queue_size, total_added, total_removed, added,
               removed, added_per_second, removed_per_second, compiler_threads, estimated)
MEMSTAT_FIELDS(HeapRegion, index, state, start, used_bytes)
MEMSTAT_FIELDS(RegionChange, sequence, time_ns, index, start, used_bytes, from, to, inferred)
MEMSTAT_FIELDS(ResidentRow, kind, name, bytes, deleted, copies)
MEMSTAT_FIELDS(Resident, rss_bytes, unexplained_bytes, rows, swap_bytes, transparent_huge_pages,
               mapping_count, mapping_limit, allocator, allocator_arenas)
MEMSTAT_FIELDS(Cgroup, version, limit_bytes, charge_bytes, process_bytes, other_processes_bytes,
               page_cache_bytes, shared_memory_bytes, kernel_bytes, reclaimable_slab_bytes, socket_bytes,
               kernel_stack_bytes, page_table_bytes, unreclaimable_bytes, working_set_bytes, high_bytes,
               times_throttled, oom_kills, swap_bytes, swap_left_bytes, other_processes)
MEMSTAT_FIELDS(ProcessGroup, name, count, bytes)
MEMSTAT_FIELDS(CgroupLevels, unreclaimable_bytes, process_bytes, other_processes_bytes, shared_memory_bytes,
               kernel_bytes, swap_bytes)
MEMSTAT_FIELDS(FileGroup, folder, example, count, bytes, in_memory)
MEMSTAT_FIELDS(TmpfsMount, path, used_bytes, size_bytes, folders)
MEMSTAT_FIELDS(JvmSizing, max_heap_bytes, max_heap_was_given, initial_heap_bytes, heap_used_bytes,
               max_direct_bytes, max_metaspace_bytes, max_code_cache_bytes, thread_stack_bytes,
               always_pre_touch, container_support)
MEMSTAT_FIELDS(LoaderGroup, type, loaders, classes, hidden_classes)
MEMSTAT_FIELDS(ClassGroup, name, loader_type, hidden, classes)
MEMSTAT_FIELDS(ClassCounts, total, instance, array)
MEMSTAT_FIELDS(MetaspaceUsage, reserved_bytes, committed_bytes, used_bytes, free_bytes, waste_bytes)
MEMSTAT_FIELDS(Category, name, reserved_bytes, committed_bytes, malloc, arena, mmap, stack, threads, classes,
               metadata, class_space, readonly_bytes, tracking_overhead_bytes, malloc_peak_time_ns,
               mmap_peak_time_ns, freed_after_gc_bytes)
MEMSTAT_FIELDS(Frame, address, function, offset, library, build_id)
MEMSTAT_FIELDS(Site, category, frames, malloc, mmap)
MEMSTAT_FIELDS(AddressRange, start, end)
MEMSTAT_FIELDS(Region, range, category, frames, committed)
MEMSTAT_FIELDS(ThreadPool, name, threads, stack_reserved_bytes, stack_resident_bytes, malloc_bytes,
               malloc_count, categories)
MEMSTAT_FIELDS(JavaCaller, category, frames, thread_pool, bytes, count)
MEMSTAT_FIELDS(Holder, state, category, bytes, count, holder, path, root, entries, shared_bytes)
MEMSTAT_FIELDS(BufferPool, name, pooled_bytes, handed_out_bytes, live_buffers)
MEMSTAT_FIELDS(HolderSearch, duration_ns, pause_ns, java_objects, partial, undecided_bytes)
MEMSTAT_FIELDS(ProcessInfo, pid, host, program, jvm, start_unix_ns, time_ns, dump_number, trigger, processors,
               collector, main)
MEMSTAT_FIELDS(Note, feature, reason)
MEMSTAT_FIELDS(Snapshot, source, unit_bytes, process, incomplete, notes, peak_error_bytes, total,
               total_malloc, total_mmap, categories, sites, regions, compilations, running_compilations,
               compiler_totals, compiler_queues, heap_regions, region_changes, resident, cgroup, jvm_sizing,
               tmpfs_mounts, deleted_files, class_loaders, class_groups, thread_pools, java_callers, holders,
               buffer_pools, holder_search, timeline)

}  // namespace memstat
