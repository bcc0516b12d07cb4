report_sources = files(
  'categories.cpp',
  'output_path.cpp',
  'printable.cpp',
  'settings.cpp',
  'units.cpp',
)

report = declare_dependency(
  link_with: static_library('report', report_sources, include_directories: root, dependencies: [fmt, json],
                            gnu_symbol_visibility: 'inlineshidden', pic: true,
                            cpp_args: ['-ffunction-sections', '-fdata-sections']),
  include_directories: root,
  dependencies: fmt,
)
