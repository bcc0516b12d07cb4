executable(
  'unit_tests',
  files(
    'history_test.cpp',
    'jit_test.cpp',
    'compare_test.cpp',
    'text_reader_test.cpp',
    'explain_test.cpp',
    'settings_test.cpp',
    'writers_test.cpp',
  ),
  dependencies: [test_support, analyzer],
  link_with: core,
  override_options: test_options,
)
