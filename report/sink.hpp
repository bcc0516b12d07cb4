#pragma once

#include <functional>
#include <string_view>

namespace memstat {

// Takes a report piece by piece, so that the shim never holds a whole one in memory.
using Sink = std::function<void(std::string_view)>;

}  // namespace memstat
