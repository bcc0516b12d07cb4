if javac.found()
  custom_target(
    'limit_programs',
    input: files('Classes.java', 'Files.java', '../jvm/programs/Steps.java'),
    output: 'Classes.class',
    command: [javac, '-source', '8', '-target', '8', '-Xlint:-options', '-d', '@OUTDIR@', '@INPUT@'],
    build_by_default: true,
  )
endif

executable(
  'limit_tests',
  files('cgroup_test.cpp', 'explain_test.cpp', 'jvm_test.cpp', 'mappings_test.cpp', 'restart_test.cpp'),
  dependencies: test_support,
  link_with: [core, checked_locks],
  override_options: suite_options,
)
