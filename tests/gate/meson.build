executable(
  'gate_tests',
  files(
    'action_test.cpp',
    'guards_test.cpp',
    'junit_test.cpp',
    'learn_test.cpp',
    'pasted_test.cpp',
    'project.cpp',
    'workload_test.cpp',
  ),
  cpp_args: '-DJUNIT_FOLDER="@0@"'.format(get_option('junit_folder')),
  dependencies: test_support,
  override_options: suite_options,
)

if has_junit
  custom_target(
    'gate_programs',
    input: files('programs/ExportTest.java', 'programs/Job.java'),
    output: 'programs.jar',
    command: [make_jar, ':'.join(junit_jars + junit_extension.full_path()), javac_flags, '@INPUT@'],
    depends: junit_extension,
    build_by_default: true,
  )
endif
