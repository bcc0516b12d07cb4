# The library and the command again, from the same objects, linked against glibc 2.17. A function that 2.17
# lacks fails the link until shim/libc/old supplies it.
sysroot = get_option('old_glibc')

old_glibc = static_library('old_glibc', old_glibc_sources, include_directories: root, pic: true,
                           cpp_args: shim_arguments + ['-U_FILE_OFFSET_BITS'], gnu_symbol_visibility: 'inlineshidden')

old_glibc_arguments = ['--sysroot=' + sysroot, '-B' + sysroot / 'usr/lib64', '-L' + sysroot / 'usr/lib64',
                       '-L' + sysroot / 'lib64']
foreach name : ['__libc_single_threaded', '_dl_find_object', 'arc4random', 'fcntl64', 'fstat64', 'getentropy',
                'lstat', 'lstat64', 'stat', 'stat64', 'strerrordesc_np']
  old_glibc_arguments += '-Wl,--wrap=' + name
endforeach
# Until 2.34 these two have functions that we hook, so they are needed even where we call none.
old_glibc_arguments += '-Wl,--push-state,--no-as-needed,-lpthread,-ldl,--pop-state'

shared_library('memstat', lock_source, cpp_args: shim_arguments + ['-DMEMSTAT_CHECKS=false'], link_whole: old_glibc,
               kwargs: shim_linking + {'link_args': shim_linking['link_args'] + old_glibc_arguments})

executable('memstat', link_whole: [analyzer_library, report_library, command_line, old_glibc],
           dependencies: analyzer,
           link_args: ['-static-libstdc++', '-static-libgcc', '-l:libz.a'] + old_glibc_arguments)
