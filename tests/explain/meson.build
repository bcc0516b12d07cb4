# Unoptimised, so that no JNI call is a tail call.
foreach name : ['further', 'reported']
  shared_module(name, 'programs' / name + '.c', dependencies: [jni, threads], override_options: test_options)
endforeach

executable(
  'explain_tests',
  files('callers_test.cpp', 'cases_test.cpp', 'command_test.cpp', 'incidents_test.cpp', 'rules_test.cpp',
        'shapes_test.cpp'),
  cpp_args: '-DMEMSTAT_CPU="@0@"'.format(host_machine.cpu_family()),
  dependencies: test_support,
  override_options: suite_options,
)
