# Catch2 3 is a library with a main; Catch2 2 is one header, whose main support/main.cpp instantiates.
catch2 = dependency('catch2')
if catch2.version().version_compare('>=3')
  catch2 = declare_dependency(dependencies: dependency('catch2-with-main'), compile_args: '-DMEMSTAT_CATCH3')
endif
rapidcheck = cpp.find_library('rapidcheck')

# Tests spend their time in other processes, so they are built for a short compile.
test_options = ['optimization=0']
suite_options = test_options + as_one_unit

test_support = declare_dependency(
  link_whole: static_library(
    'test_support',
    files(
      # First, so that it is the one to include Catch2.
      'support/main.cpp',
      'support/files.cpp',
      'support/host.cpp',
      'support/jdk.cpp',
      'support/jfr.cpp',
      'support/process.cpp',
      'support/reports.cpp',
      'support/snapshots.cpp',
    ),
    include_directories: root,
    dependencies: [catch2, fmt, analyzer],
    override_options: suite_options,
  ),
  include_directories: root,
  dependencies: [catch2, fmt, rapidcheck, threads, analyzer],
)

# scripts/test runs each case of every build/tests/*/*_tests.
subdir('checked')
subdir('unit')
subdir('core')
subdir('cli')
subdir('gate')
subdir('preload')
subdir('jvm')
subdir('holders')
subdir('attach')
subdir('explain')
subdir('limit')
subdir('vm')
subdir('stacks')
subdir('manual')
subdir('bench')
subdir('fuzz')

test('all', find_program('../scripts/test'), timeout: 0, verbose: true)
