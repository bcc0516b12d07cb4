# The layers that tests link directly, with nothing interposed.
core_sources = files(
  'os/cpu.cpp',
  'os/eh_frame.cpp',
  'os/elf_file.cpp',
  'os/environment.cpp',
  'os/files.cpp',
  'os/libunwind_rules.cpp',
  'os/loaded_image.cpp',
  'os/lock.cpp',
  'os/module.cpp',
  'os/own_memory.cpp',
  'os/private_heap.cpp',
  'os/symbol_search.cpp',
  'os/symbol_table.cpp',
  'track/batch.cpp',
  'track/block_map.cpp',
  'track/counters.cpp',
  'track/ledger.cpp',
  'track/mappings.cpp',
  'track/range_map.cpp',
  'track/threads.cpp',
)

shim_sources = files(
  'classify/attribution.cpp',
  'classify/categories.cpp',
  'classify/frames.cpp',
  'classify/library_name.cpp',
  'classify/mapping_owner.cpp',
  'classify/rules_file.cpp',
  'classify/user_rules.cpp',
  'dump/config.cpp',
  'dump/dump.cpp',
  'dump/dump_signal.cpp',
  'dump/log.cpp',
  'dump/periodic.cpp',
  'dump/queries.cpp',
  'dump/reporter.cpp',
  'dump/sites.cpp',
  'dump/snapshot_builder.cpp',
  'dump/stacks.cpp',
  'dump/staged_file.cpp',
  'hooks/lifecycle.cpp',
  'hooks/malloc.cpp',
  'hooks/mmap.cpp',
  'hooks/new.cpp',
  'hooks/signals.cpp',
  'hooks/threads.cpp',
  'hotspot/arenas.cpp',
  'hotspot/chunk_pools.cpp',
  'hotspot/jvm_figures.cpp',
  'hotspot/libjvm.cpp',
  'hotspot/mapping_labels.cpp',
  'hotspot/perf_counters.cpp',
  'hotspot/reservations.cpp',
  'hotspot/tags.cpp',
  'hotspot/vm_structs.cpp',
)

shim_arguments = ['-ffunction-sections', '-fdata-sections', '-fno-plt']

core = static_library('core', core_sources, include_directories: root, cpp_args: shim_arguments,
                      gnu_symbol_visibility: 'inlineshidden', pic: true)

shim = shared_library(
  'memstat',
  shim_sources,
  dependencies: [report, spdlog, toml],
  link_with: core,
  # Meson's default makes mmap another name for mmap64, and we define both.
  cpp_args: shim_arguments + ['-U_FILE_OFFSET_BITS'],
  gnu_symbol_visibility: 'inlineshidden',
  link_depends: 'exports.map',
  link_args: [
    '-static-libstdc++',
    '-static-libgcc',
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    # Our own code must reach our own malloc, whatever else is preloaded.
    '-Wl,-Bsymbolic-functions',
    # Lazy binding would take the loader's lock inside a hook, and handlers of ours must never be unmapped.
    '-Wl,-z,now,-z,nodelete,--gc-sections',
  ],
  install: true,
)
