# Java 8 source, so that one set of classes runs on each JDK.
if javac.found()
  custom_target(
    'holders_programs',
    input: files(
      '../jvm/programs/Steps.java',
      'programs/Crowd.java',
      'programs/Holdings.java',
      'programs/Parked.java',
      'programs/Pooled.java',
      'programs/Raw.java',
      'programs/Turmoil.java',
      'programs/Unstoppable.java',
    ),
    output: 'Holdings.class',
    command: [javac, '-source', '8', '-target', '8', '-Xlint:all,-options', '-d', '@OUTDIR@', '@INPUT@'],
    build_by_default: true,
  )
endif

shared_library('holdings', 'programs/holdings.c', dependencies: jni)
executable('loser', 'programs/loser.c', include_directories: root, dependencies: threads)
executable('loser_checked', 'programs/loser.c', include_directories: root, dependencies: threads,
           c_args: '-DCHECKED', link_args: '-fsanitize=leak')

executable(
  'holders_tests',
  files('explain_test.cpp', 'jvm_test.cpp', 'native_test.cpp'),
  dependencies: test_support,
  override_options: test_options,
)
