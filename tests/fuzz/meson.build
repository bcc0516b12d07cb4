# scripts/fuzz builds this with clang. It is here so that it keeps compiling, and for clang-tidy.
static_library('text_reader_fuzz', 'text_reader_fuzz.cpp', dependencies: analyzer, override_options: test_options)
