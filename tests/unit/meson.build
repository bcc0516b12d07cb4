unit_sources = files(
  'history_test.cpp',
  'jit_test.cpp',
  'compare_test.cpp',
  'text_reader_test.cpp',
  'library_name_test.cpp',
  'settings_test.cpp',
  'unwind_test.cpp',
  'writers_test.cpp',
  '../../shim/classify/library_name.cpp',
)

executable(
  'unit_tests',
  unit_sources,
  dependencies: test_support,
  link_with: [core, checked_locks],
  override_options: suite_options,
)

# The same, with all the code that they test built again under the sanitizers. Only scripts/test --full builds it.
sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
sanitized_parts = []
foreach name, sources : {'report': report_sources, 'read': analyzer_parts['read'], 'compare': analyzer_parts['compare'],
                         'core': core_sources + lock_source}
  sanitized_parts += static_library('sanitized_' + name, sources, cpp_args: sanitizers + checks,
                                    dependencies: analyzer.partial_dependency(includes: true, compile_args: true),
                                    override_options: suite_options, build_by_default: false)
endforeach
executable(
  'sanitized_unit',
  unit_sources,
  cpp_args: sanitizers + checks,
  link_args: sanitizers,
  link_whole: sanitized_parts,
  dependencies: test_support,
  override_options: suite_options,
  build_by_default: false,
)
