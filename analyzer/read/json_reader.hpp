#pragma once

#include <string_view>

#include "report/snapshot.hpp"

namespace memstat {

// Reads a JSON dump. Throws an InputError that gives the cause; the caller adds the file's name.
Snapshot read_json(std::string_view text);

}  // namespace memstat
