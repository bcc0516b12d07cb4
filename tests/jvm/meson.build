# Every program is Java 8 source, so that one set of classes runs on each JDK.
java_programs = files(
  'programs/Children.java',
  'programs/Bench.java',
  'programs/Burst.java',
  'programs/Callers.java',
  'programs/Cases.java',
  'programs/Churn.java',
  'programs/Javac.java',
  'programs/Leak.java',
  'programs/Oracle.java',
  'programs/Pools.java',
  'programs/Service.java',
  'programs/Loader.java',
  'programs/Native.java',
  'programs/Spin.java',
  'programs/Steps.java',
  'programs/Workload.java',
)

javac = find_program('javac', required: false)
if javac.found()
  custom_target(
    'java_programs',
    input: java_programs,
    output: 'Steps.class',
    command: [javac, '-source', '8', '-target', '8', '-Xlint:-options', '-XDignore.symbol.file', '-d', '@OUTDIR@',
              '@INPUT@'],
    build_by_default: true,
  )
endif

executable(
  'jvm_tests',
  files(
    'agreement_test.cpp',
    'jit_test.cpp',
    'gate_test.cpp',
    'hazards_test.cpp',
    'main_job_test.cpp',
    'resident_test.cpp',
    'regions_test.cpp',
    'stripped_test.cpp',
  ),
  dependencies: test_support,
  override_options: suite_options,
)
