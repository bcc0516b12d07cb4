executable(
  'unit_tests',
  files(
    'history_test.cpp',
    'jit_test.cpp',
    'compare_test.cpp',
    'text_reader_test.cpp',
    'explain_test.cpp',
    'library_name_test.cpp',
    'settings_test.cpp',
    'unwind_test.cpp',
    'writers_test.cpp',
  ),
  objects: shim_code.extract_objects('classify/library_name.cpp'),
  dependencies: [test_support, analyzer],
  link_with: [core, checked_locks],
  override_options: test_options,
)
