# Unoptimised, so that each function has a frame, and so have jni.h's wrappers.
shared_module('oracle', 'oracle_agent.cpp', dependencies: [jni, threads], override_options: test_options)
shared_module('jumper', 'jumper.c', dependencies: jni, override_options: ['optimization=2'])

executable(
  'stacks_tests',
  files('caller_table_test.cpp', 'java_callers_test.cpp', 'jni_callers_test.cpp', 'walk_test.cpp'),
  dependencies: test_support,
  link_with: [core, checked_locks],
  override_options: suite_options,
)
