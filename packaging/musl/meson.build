# The library again, from the same objects, linked against musl. packaging/musl/check-imports shows that musl
# takes their calls as glibc does. With shim/libc/musl linked first, nothing draws glibc's files from `core`.
musl_layer = static_library('musl', musl_sources, include_directories: root, pic: true,
                            cpp_args: shim_arguments + ['-U_FILE_OFFSET_BITS'], gnu_symbol_visibility: 'inlineshidden')

musl_arguments = [
  '-B' + get_option('musl'),
  '-L' + get_option('musl'),
  '-Wl,--version-script=' + musl_exports,
  '-Wl,--defsym=pthread_kill=memstat_pthread_kill',
]

shared_library('memstat', lock_source, cpp_args: shim_arguments + ['-DMEMSTAT_CHECKS=false'], link_whole: musl_layer,
               kwargs: shim_linking + {'objects': shim_objects, 'link_depends': musl_exports,
                                       'link_args': shim_link_arguments + musl_arguments})

# With glibc inside it, the command needs nothing of the system. The linker warns of a function that would.
# The libraries themselves would bring the shared zlib along.
command_objects = []
foreach library : analyzer_library + [report_library, command_line]
  command_objects += library.extract_all_objects(recursive: false)
endforeach
executable('memstat', objects: command_objects, dependencies: fmt, link_language: 'cpp',
           link_args: ['-static-pie', '-l:libz.a', '-Wl,--fatal-warnings'])
