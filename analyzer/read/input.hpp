// A user's file, as text.
#pragma once

#include <string>

#include "report/usage.hpp"

namespace memstat {

// What messages call the file: "-" is "standard input".
std::string input_name(const std::string& path);

// UTF-8 without a byte order mark. Throws InputError for a file that is unreadable, binary or too large.
std::string read_input(const std::string& path, Bytes limit_bytes);

}  // namespace memstat
