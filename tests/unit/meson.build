unit_sources = files(
  'history_test.cpp',
  'jit_test.cpp',
  'compare_test.cpp',
  'text_reader_test.cpp',
  'library_name_test.cpp',
  'settings_test.cpp',
  'unwind_test.cpp',
  'writers_test.cpp',
)

executable(
  'unit_tests',
  unit_sources,
  objects: shim_code.extract_objects('classify/library_name.cpp'),
  dependencies: test_support,
  link_with: [core, checked_locks],
  override_options: test_options,
)

# The same, with all the code that they test built again under the sanitizers. Only scripts/test --full builds it.
sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
executable(
  'sanitized_unit',
  [unit_sources, report_sources, analyzer_sources, explain_sources, core_sources, lock_source],
  objects: shim_code.extract_objects('classify/library_name.cpp'),
  cpp_args: sanitizers + checks,
  link_args: sanitizers,
  dependencies: test_support,
  override_options: test_options,
  build_by_default: false,
)
