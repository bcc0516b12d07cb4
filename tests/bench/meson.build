executable('allocations', 'allocations.cpp', dependencies: threads,
           cpp_args: ['-fno-builtin-malloc', '-fno-builtin-free', '-fno-optimize-sibling-calls'])
executable('measure', 'measure.cpp')
executable('unwind_rules', 'unwind_rules.cpp', include_directories: root, link_with: [core, checked_locks])
