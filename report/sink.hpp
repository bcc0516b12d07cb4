#pragma once

#include <fmt/core.h>

#include <functional>
#include <string_view>

namespace memstat {

// Takes a report piece by piece, so that the shim never holds a whole one in memory. A piece is about a line.
using Sink = std::function<void(std::string_view)>;

void vwrite_line(const Sink& sink, fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
void write_line(const Sink& sink, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  vwrite_line(sink, format, fmt::make_format_args(arguments...));
}

}  // namespace memstat
