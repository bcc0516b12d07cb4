analyzer_sources = files(
  'commands/budget.cpp',
  'commands/diff.cpp',
  'commands/run.cpp',
  'commands/show.cpp',
  'compare/budget.cpp',
  'compare/common_view.cpp',
  'compare/comparison.cpp',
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
  'read/completeness.cpp',
  'read/input.cpp',
  'read/json_reader.cpp',
  'read/load.cpp',
  'read/nmt_cursor.cpp',
  'read/nmt_items.cpp',
  'read/nmt_scanner.cpp',
  'read/own_sections.cpp',
  'read/pasted_text.cpp',
  'read/report_builder.cpp',
  'read/text_reader.cpp',
)

configure_file(
  input: 'install_paths.hpp.in',
  output: 'install_paths.hpp',
  configuration: {
    'bindir': get_option('prefix') / get_option('bindir'),
    'libdir': get_option('prefix') / get_option('libdir'),
  },
)

analyzer_libraries = [report, json, toml]

analyzer = declare_dependency(
  link_with: static_library('analyzer', analyzer_sources, dependencies: analyzer_libraries),
  dependencies: analyzer_libraries,
)

# Parsing flags takes no time, and optimising CLI11 takes long.
command_line = static_library('command_line', 'main.cpp', dependencies: [analyzer, dependency('CLI11')],
                              override_options: ['optimization=0'])

memstat = executable('memstat', link_whole: command_line, dependencies: analyzer, install: true)
