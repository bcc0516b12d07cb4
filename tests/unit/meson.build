executable(
  'unit_tests',
  files(
    'settings_test.cpp',
    'writers_test.cpp',
  ),
  dependencies: [test_support, analyzer],
  override_options: test_options,
)
