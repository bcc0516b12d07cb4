# Small native programs to run under the shim. -fno-builtin keeps each call of the allocator as it is written.
host_arguments = ['-D_GNU_SOURCE', '-fno-builtin', '-fno-optimize-sibling-calls']
# Signed return addresses, as in newer distributions for Arm.
host_arguments += cpp.get_supported_arguments('-mbranch-protection=pac-ret')

foreach source : [
  'entry_points.c',
  'locked.c',
  'operators.cpp',
  'resident.c',
  'plugin_host.c',
  'sandbox.c',
]
  executable(source.split('.')[0], 'hosts' / source, c_args: host_arguments, cpp_args: host_arguments + ['-fsized-deallocation'],
             dependencies: threads, override_options: test_options)
endforeach

shared_module('block_cache', 'hosts/block_cache.c', c_args: host_arguments)
shared_module('raw_filler', 'hosts/raw_filler.c', c_args: host_arguments)
executable('fixed_address', 'hosts/fixed_address.cpp', cpp_args: host_arguments + ['-fno-pie'], link_args: '-no-pie',
           override_options: test_options)

executable(
  'scenarios',
  files(
    'hosts/scenarios' / host_machine.cpu_family() + '.c',
    'hosts/scenarios/figures.c',
    'hosts/scenarios/interference.c',
    'hosts/scenarios/libc.c',
    'hosts/scenarios/lifetime.c',
    'hosts/scenarios/limits.c',
    'hosts/scenarios/loading.c',
    'hosts/scenarios/scenario.c',
    'hosts/scenarios/signals.c',
    'hosts/scenarios/unseen.c',
  ),
  c_args: host_arguments,
  dependencies: threads,
  export_dynamic: true,
  # Lazy binding needs more stack than some of these have.
  link_args: '-Wl,-z,now',
  build_rpath: '$ORIGIN',
  override_options: test_options,
)

foreach source : ['c23.c', 'early.c', 'forwarding.c', 'plain.c', 'sized.c', 'throwing.cpp']
  shared_module(source.split('.')[0], 'hosts/plugins' / source, c_args: host_arguments, build_rpath: '$ORIGIN/siblings',
                override_options: test_options)
endforeach
shared_module('unnamed', 'hosts/plugins/split.c', c_args: host_arguments, link_args: '-Wl,--build-id=none',
              override_options: test_options)
executable('large_storage', 'hosts/small.c', c_args: '-DSTORAGE_BYTES=(4<<20)', dependencies: threads)
foreach sanitizer : ['address', 'leak', 'thread']
  executable(sanitizer + '_sanitized', 'hosts/small.c', c_args: ['-DSTORAGE_BYTES=1', '-fsanitize=' + sanitizer],
             link_args: '-fsanitize=' + sanitizer, dependencies: threads, override_options: test_options)
endforeach
foreach name : ['apple', 'grape']
  shared_library(name, 'hosts/plugin.cpp', cpp_args: host_arguments + ['-DPLUGIN=' + name],
                 override_options: test_options)
endforeach
shared_library('jvm', 'hosts/foreign_jvm.c', c_args: host_arguments)

executable(
  'preload_tests',
  files(
    'counting_test.cpp',
    'history_test.cpp',
    'interference_test.cpp',
    'limits_test.cpp',
    'unseen_test.cpp',
    'resident_test.cpp',
    'figures_test.cpp',
    'libc_test.cpp',
    'library_test.cpp',
    'lifetime_test.cpp',
    'loading_test.cpp',
    'programs_test.cpp',
    'settings_test.cpp',
    'naming_test.cpp',
  ),
  dependencies: test_support,
  override_options: suite_options,
)
