# The tracking core with nothing interposed, once under each sanitizer.
foreach name, sanitizers : {'address_tests': 'address,undefined', 'thread_core': 'thread'}
  flags = ['-fsanitize=' + sanitizers, '-fno-sanitize-recover=all']
  executable(
    name,
    files('core_test.cpp'),
    tracking_sources,
    lock_source,
    cpp_args: flags + checks,
    link_args: flags,
    dependencies: test_support,
    override_options: test_options,
  )
endforeach

import('fs').copyfile('thread_tests.sh', 'thread_tests')
