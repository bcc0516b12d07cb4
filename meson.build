project(
  'memstat',
  'c',
  'cpp',
  version: '1.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'c_std=gnu11', 'buildtype=custom', 'optimization=2', 'debug=false',
                    'warning_level=2', 'libdir=lib'],
)

cpp = meson.get_compiler('cpp')
root = include_directories('.')

add_project_arguments(
  '-DMEMSTAT_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  # Designated initialisers leave members at their defaults on purpose.
  '-Wno-missing-field-initializers',
  language: 'cpp',
)

# No shared libraries: the shim may need nothing but glibc, and the analyzer travels with it.
fmt_headers = dependency('fmt').partial_dependency(includes: true)
if dependency('fmt').version().startswith('9.')
  fmt = declare_dependency(
    dependencies: fmt_headers,
    link_with: static_library('fmt', 'report/fmt_library.cpp', dependencies: fmt_headers, pic: true,
                              gnu_symbol_visibility: 'inlineshidden', cpp_args: '-ffunction-sections'),
  )
else
  fmt = declare_dependency(dependencies: fmt_headers, compile_args: '-DFMT_HEADER_ONLY')
endif
spdlog = declare_dependency(
  dependencies: [dependency('spdlog').partial_dependency(includes: true), fmt],
  compile_args: ['-DSPDLOG_FMT_EXTERNAL', '-DSPDLOG_NO_TLS', '-DSPDLOG_NO_THREAD_ID'],
)
toml = declare_dependency(dependencies: dependency('tomlplusplus').partial_dependency(includes: true))
json = dependency('nlohmann_json')
threads = dependency('threads')

# Most of a file's time goes to the templates that its neighbours use too. In such a target, even names that are
# local to a file must differ.
as_one_unit = ['unity=on', 'unity_size=45']

subdir('report')
subdir('shim')
subdir('analyzer')
subdir('junit')
subdir('packaging')
if get_option('tests')
  subdir('tests')
endif
