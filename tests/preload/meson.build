# Small native programs to run under the shim. -fno-builtin keeps each call of the allocator as it is written.
host_arguments = ['-D_GNU_SOURCE', '-fno-builtin', '-fno-optimize-sibling-calls']

foreach source : [
  'entry_points.c',
  'operators.cpp',
  'resident.c',
]
  executable(source.split('.')[0], 'hosts' / source, c_args: host_arguments, cpp_args: host_arguments + ['-fsized-deallocation'],
             dependencies: threads, override_options: test_options)
endforeach

shared_module('raw_filler', 'hosts/raw_filler.c', c_args: host_arguments)

executable(
  'preload_tests',
  files(
    'counting_test.cpp',
    'history_test.cpp',
    'library_test.cpp',
    'resident_test.cpp',
  ),
  dependencies: test_support,
  override_options: test_options,
)
