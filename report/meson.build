report_sources = files(
  'categories.cpp',
  'holders.cpp',
  'json_writer.cpp',
  'output_path.cpp',
  'printable.cpp',
  'prometheus_writer.cpp',
  'query.cpp',
  'sections/cgroup.cpp',
  'sections/classes.cpp',
  'sections/detail.cpp',
  'sections/holders.cpp',
  'sections/jit.cpp',
  'sections/owners.cpp',
  'sections/page.cpp',
  'sections/process.cpp',
  'sections/resident.cpp',
  'sections/summary.cpp',
  'settings.cpp',
  'sink.cpp',
  'text_writer.cpp',
  'units.cpp',
)

report_library = static_library('report', report_sources, include_directories: root, dependencies: fmt,
                                gnu_symbol_visibility: 'inlineshidden', pic: true, override_options: as_one_unit,
                                cpp_args: ['-ffunction-sections', '-fdata-sections'])

report = declare_dependency(
  link_with: report_library,
  include_directories: root,
  dependencies: fmt,
)
