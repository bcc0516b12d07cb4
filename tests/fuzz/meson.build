# scripts/fuzz builds these with clang. They are here so that they keep compiling, and for clang-tidy.
static_library('fuzz', 'elf_fuzz.cpp', 'json_fuzz.cpp', 'text_reader_fuzz.cpp', dependencies: analyzer,
               override_options: test_options)
