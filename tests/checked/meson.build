# The library that the tests preload. It ends the host where a lock is taken out of order.
checks = ['-DMEMSTAT_CHECKS=true']
shared_library('memstat', lock_source, cpp_args: shim_arguments + checks, kwargs: shim_linking)
checked_locks = static_library('locks', lock_source, cpp_args: checks, include_directories: root)
