// Names of threads, symbols, methods and files are the host's bytes. These make them safe to pass on.
#pragma once

#include <string>
#include <string_view>

namespace memstat {

// One line that cannot steer a terminal: control characters, direction overrides and bytes that are not UTF-8
// become escapes such as \n, \x1b and \u202e. A second pass changes nothing.
std::string printable(std::string_view text);

// The same text, with U+FFFD for each byte that is not UTF-8.
std::string valid_utf8(std::string_view text);

}  // namespace memstat
