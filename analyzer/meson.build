subdir('explain')
subdir('export/html')

analyzer_parts = {
  'attach': files(
    'attach/agent.cpp',
    'attach/attach_socket.cpp',
    'attach/outside_view.cpp',
    'attach/shared_folder.cpp',
    'attach/target.cpp',
  ),
  'commands': files(
    'commands/attach.cpp',
    'commands/budget.cpp',
    'commands/diff.cpp',
    'commands/dump.cpp',
    'commands/explain.cpp',
    'commands/export.cpp',
    'commands/gate.cpp',
    'commands/inspect.cpp',
    'commands/learn.cpp',
    'commands/library.cpp',
    'commands/run.cpp',
    'commands/show.cpp',
    'commands/top.cpp',
    'save.cpp',
  ),
  'compare': files(
    'compare/budget.cpp',
    'compare/budget_text.cpp',
    'compare/callers.cpp',
    'compare/common_view.cpp',
    'compare/comparison.cpp',
    'compare/conditions.cpp',
    'compare/gate.cpp',
    'compare/learn.cpp',
    'compare/measure.cpp',
    'compare/names.cpp',
    'compare/output/json.cpp',
    'compare/output/markup.cpp',
    'compare/output/nmt_diff.cpp',
    'compare/output/terminal.cpp',
    'compare/output/wording.cpp',
    'compare/sites.cpp',
    'compare/subjects.cpp',
  ),
  'explain': explain_sources,
  'export': [html_page] + files(
    'export/folded.cpp',
    'export/html.cpp',
    'export/jfr.cpp',
    'export/jfr_chunk.cpp',
    'export/jfr_types.cpp',
    'export/pprof.cpp',
    'export/series.cpp',
    'export/stacks.cpp',
  ),
  'live': files(
    'live/interruption.cpp',
    'live/live_process.cpp',
    'live/proc_folder.cpp',
    'live/progress.cpp',
    'live/screen.cpp',
    'live/top_table.cpp',
  ),
  'read': files(
    'read/completeness.cpp',
    'read/input.cpp',
    'read/json_reader.cpp',
    'read/load.cpp',
    'read/nmt_addresses.cpp',
    'read/nmt_cursor.cpp',
    'read/nmt_items.cpp',
    'read/nmt_names.cpp',
    'read/nmt_scanner.cpp',
    'read/nmt_tokens.cpp',
    'read/own_sections.cpp',
    'read/pasted_text.cpp',
    'read/report_builder.cpp',
    'read/text_reader.cpp',
  ),
  'rules': rule_sources,
  'workload': files(
    'workload/dump_files.cpp',
    'workload/family.cpp',
    'workload/launchers.cpp',
    'workload/workload.cpp',
  ),
}

configure_file(
  input: 'install_paths.hpp.in',
  output: 'install_paths.hpp',
  configuration: {
    'bindir': get_option('prefix') / get_option('bindir'),
    'libdir': get_option('prefix') / get_option('libdir'),
  },
)

analyzer_libraries = [report, json, toml, dependency('zlib')]

analyzer_library = []
foreach name, sources : analyzer_parts
  analyzer_library += static_library(name, sources, dependencies: analyzer_libraries, override_options: as_one_unit)
endforeach
analyzer = declare_dependency(link_with: analyzer_library, dependencies: analyzer_libraries)

# Parsing flags takes no time, and optimising CLI11 takes long.
command_line = static_library('command_line', 'main.cpp', dependencies: [analyzer, dependency('CLI11')],
                              override_options: ['optimization=0'])

# It is copied into images that have an older C++ runtime, or none.
# The linker keeps the first copy of an inline function, so the unoptimised ones must come last.
memstat = executable('memstat', link_whole: [analyzer_library, report_library, command_line], dependencies: analyzer,
                     link_args: ['-static-libstdc++', '-static-libgcc'], install: true)
