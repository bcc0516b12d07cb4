#pragma once

#include <string_view>

#include "shim/os/text.hpp"

namespace memstat::classify {

using CategoryName = os::FixedText<48>;

// "Lib NAME", in letters and spaces only, and without what changes between versions or runs.
// The soname serves where the file's name is not that of a library.
CategoryName library_category_name(std::string_view file_name, std::string_view soname);

}  // namespace memstat::classify
