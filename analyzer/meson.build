analyzer_sources = files(
  'commands/run.cpp',
  'read/json_reader.cpp',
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
