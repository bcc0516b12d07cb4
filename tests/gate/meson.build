executable(
  'gate_tests',
  files(
    'pasted_test.cpp',
  ),
  dependencies: test_support,
  override_options: test_options,
)
