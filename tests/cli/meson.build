executable(
  'cli_tests',
  files(
    'export_test.cpp',
    'html_test.cpp',
    'live_test.cpp',
    'release_test.cpp',
    'run_test.cpp',
    'diff_test.cpp',
    'usage_test.cpp',
  ),
  dependencies: [test_support, analyzer],
  override_options: suite_options,
)

executable('leaker', 'leaker.c')
