# The part that tests/core builds again, under the sanitizers.
tracking_sources = files(
  'arch' / host_machine.cpu_family() + '.cpp',
  'libc/exports.cpp',
  'libc/glibc.cpp',
  'os/own_memory.cpp',
  'os/private_heap.cpp',
  'track/batch.cpp',
  'track/batch_pool.cpp',
  'track/block_map.cpp',
  'track/cells.cpp',
  'track/counters.cpp',
  'track/ledger.cpp',
  'track/mappings.cpp',
  'track/range_map.cpp',
  'track/threads.cpp',
)

# The layers that tests link directly, with nothing interposed.
core_sources = tracking_sources + files(
  'elf/eh_frame.cpp',
  'elf/elf_file.cpp',
  'elf/imports.cpp',
  'elf/libunwind_rules.cpp',
  'elf/loaded_image.cpp',
  'elf/module.cpp',
  'elf/symbol_search.cpp',
  'elf/symbol_table.cpp',
  'hotspot/checked_memory.cpp',
  'hotspot/classes/name_pattern.cpp',
  'hotspot/java/caller_table.cpp',
  'hotspot/shenandoah/region_history.cpp',
  'libc/glibc_books.cpp',
  'libc/glibc_threads.cpp',
  'os/descriptor_limit.cpp',
  'os/descriptors.cpp',
  'os/environment.cpp',
  'os/files.cpp',
  'proc/address_space.cpp',
  'proc/cgroup.cpp',
  'proc/folders.cpp',
  'proc/held_files.cpp',
  'proc/locking.cpp',
  'proc/memory_reader.cpp',
  'proc/proc.cpp',
  'snapshot/timeline.cpp',
  'triggers/thresholds.cpp',
)

shim_sources = files(
  'classify/attribution.cpp',
  'classify/categories.cpp',
  'classify/frames.cpp',
  'classify/library_name.cpp',
  'classify/mapping_owner.cpp',
  'classify/rules_file.cpp',
  'classify/trail.cpp',
  'classify/user_rules.cpp',
  'dump/dump.cpp',
  'dump/earlier_runs.cpp',
  'dump/jit_log.cpp',
  'dump/metrics_file.cpp',
  'dump/queries.cpp',
  'dump/rotation.cpp',
  'dump/staged_file.cpp',
  'entry/agent.cpp',
  'entry/preload.cpp',
  'entry/start.cpp',
  'holders/block_table.cpp',
  'holders/graph.cpp',
  'holders/holders.cpp',
  'holders/roots.cpp',
  'holders/rows.cpp',
  'hotspot/arenas.cpp',
  'hotspot/chunk_pools.cpp',
  'hotspot/classes/census.cpp',
  'hotspot/classes/graph.cpp',
  'hotspot/earlier_memory.cpp',
  'hotspot/heap/address_finder.cpp',
  'hotspot/heap/buffer_pools.cpp',
  'hotspot/heap/classes.cpp',
  'hotspot/heap/metadata.cpp',
  'hotspot/heap/objects.cpp',
  'hotspot/heap/paths.cpp',
  'hotspot/heap/safepoint.cpp',
  'hotspot/heap/tracer.cpp',
  'hotspot/heap/walk.cpp',
  'hotspot/java/caller_list.cpp',
  'hotspot/java/callers.cpp',
  'hotspot/java/code.cpp',
  'hotspot/java/entries.cpp',
  'hotspot/java/layout.cpp',
  'hotspot/java/methods.cpp',
  'hotspot/java/stacks.cpp',
  'hotspot/java/walker.cpp',
  'hotspot/jit/chunk_traffic.cpp',
  'hotspot/jit/compilations.cpp',
  'hotspot/jit/compile_task.cpp',
  'hotspot/jit/queues.cpp',
  'hotspot/jit/watch.cpp',
  'hotspot/jvm_figures.cpp',
  'hotspot/launch.cpp',
  'hotspot/libjvm.cpp',
  'hotspot/mapping_labels.cpp',
  'hotspot/method_names.cpp',
  'hotspot/perf_counters.cpp',
  'hotspot/reservations.cpp',
  'hotspot/shenandoah/heap.cpp',
  'hotspot/shenandoah/regions.cpp',
  'hotspot/sizing.cpp',
  'hotspot/tags.cpp',
  'hotspot/threads.cpp',
  'hotspot/vm_structs.cpp',
  'past/blocks.cpp',
  'past/chunks.cpp',
  'past/mappings.cpp',
  'past/room.cpp',
  'past/sites.cpp',
  'past/unclaimed.cpp',
  'runtime/config.cpp',
  'runtime/log.cpp',
  'runtime/own_thread.cpp',
  'snapshot/cgroup.cpp',
  'snapshot/claims.cpp',
  'snapshot/free_space.cpp',
  'snapshot/history.cpp',
  'snapshot/resident.cpp',
  'snapshot/resident_rows.cpp',
  'snapshot/sites.cpp',
  'snapshot/snapshot_builder.cpp',
  'snapshot/stacks.cpp',
  'snapshot/thread_pools.cpp',
  'snapshot/tracked_memory.cpp',
  'triggers/dump_signal.cpp',
  'triggers/periodic.cpp',
  'triggers/region_watcher.cpp',
  'triggers/reporter.cpp',
)

hook_sources = files(
  'hooks/loader.cpp',
  'hooks/malloc.cpp',
  'hooks/mmap.cpp',
  'hooks/mutex.cpp',
  'hooks/new.cpp',
  'hooks/next.cpp',
  'hooks/patching.cpp',
  'hooks/process.cpp',
  'hooks/signals.cpp',
  'hooks/sized.cpp',
  'hooks/threads.cpp',
)

# For packaging/portable.
old_glibc_sources = files('libc/old/find_object.cpp', 'libc/old/functions.cpp')

# For packaging/musl, in place of the files named glibc.
musl_sources = files('libc/musl/books.cpp', 'libc/musl/find_object.cpp', 'libc/musl/functions.cpp',
                     'libc/musl/malloc.cpp', 'libc/musl/musl.cpp')
musl_exports = meson.current_source_dir() / 'libc/musl/musl.map'

# Only jvmti.h, from the JDK whose javac is on PATH. Any version will do, and nothing of it is linked.
add_languages('java', native: false)
jni = dependency('jni', include_type: 'system')

shim_arguments = ['-ffunction-sections', '-fdata-sections', '-fno-plt']

core = static_library('core', core_sources, include_directories: root, cpp_args: shim_arguments,
                      gnu_symbol_visibility: 'inlineshidden', pic: true)

shim_code = static_library(
  'shim',
  shim_sources,
  dependencies: [jni, report, spdlog, toml],
  cpp_args: shim_arguments,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  override_options: as_one_unit,
)

hooks = static_library(
  'hooks',
  hook_sources,
  dependencies: report,
  # Meson's default makes mmap another name for mmap64, and we define both. next.hpp explains the second.
  cpp_args: shim_arguments + ['-U_FILE_OFFSET_BITS', '-fno-exceptions'],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)

# The one file that differs in the tests' build of the library, which checks the order of locks.
lock_source = files('os/lock.cpp')

glibc_versions = static_library('glibc_versions', 'libc/glibc_versions.cpp', include_directories: root, pic: true,
                                cpp_args: '-fno-exceptions')

# The linker keeps the first copy of an inline function, so those without exceptions come last.
shim_objects = [shim_code.extract_all_objects(recursive: false), hooks.extract_all_objects(recursive: false)]

shim_link_arguments = [
  '-static-libstdc++',
  '-static-libgcc',
  '-Wl,--exclude-libs,ALL',
  # Our own code must reach our own malloc, whatever else is preloaded.
  '-Wl,-Bsymbolic-functions',
  # Lazy binding would take the loader's lock inside a hook, and handlers of ours must never be unmapped.
  '-Wl,-z,now,-z,nodelete,--gc-sections',
]

shim_linking = {
  'include_directories': root,
  'objects': shim_objects + glibc_versions.extract_all_objects(recursive: false),
  'link_with': [core, report_library],
  'dependencies': fmt,
  'gnu_symbol_visibility': 'inlineshidden',
  'link_depends': files('libc/glibc.map'),
  'link_args': shim_link_arguments + ['-Wl,--version-script=' + meson.current_source_dir() / 'libc/glibc.map'],
}

shim = shared_library('memstat', lock_source, cpp_args: shim_arguments + ['-DMEMSTAT_CHECKS=false'], install: true,
                      kwargs: shim_linking)
