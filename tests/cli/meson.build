executable(
  'cli_tests',
  files(
    'usage_test.cpp',
  ),
  dependencies: [test_support, analyzer],
  override_options: test_options,
)
