// Files that appear whole or not at all. These throw InputError.
#pragma once

#include <string>
#include <string_view>

#include "report/snapshot.hpp"

namespace memstat {

void save_text(const std::string& path, std::string_view text);
void save_dump(const std::string& path, const Snapshot& dump);

}  // namespace memstat
