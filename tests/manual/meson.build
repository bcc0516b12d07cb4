if javac.found()
  custom_target(
    'manual_program',
    input: files('../jvm/programs/Steps.java', 'Orders.java'),
    output: 'Orders.class',
    command: [javac, '-source', '8', '-target', '8', '-Xlint:all,-options', '-d', '@OUTDIR@', '@INPUT@'],
    build_by_default: true,
  )
endif

executable('manual_tests', 'manual_test.cpp', dependencies: test_support, override_options: test_options)
