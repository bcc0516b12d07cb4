if javac.found()
  custom_target(
    'attach_programs',
    input: files('../holders/programs/Raw.java', '../jvm/programs/Steps.java', 'Troubles.java'),
    output: 'Troubles.class',
    command: [javac, '-source', '8', '-target', '8', '-Xlint:all,-options', '-d', '@OUTDIR@', '@INPUT@'],
    build_by_default: true,
  )
endif

executable(
  'attach_tests',
  files('attach_test.cpp', 'inspect_test.cpp', 'reach_test.cpp'),
  dependencies: test_support,
  override_options: suite_options,
)
