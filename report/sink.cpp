#include "report/sink.hpp"

#include <fmt/format.h>

namespace memstat {

void vwrite_line(const Sink& sink, fmt::string_view format, fmt::format_args arguments) {
  sink(fmt::vformat(format, arguments) + '\n');
}

}  // namespace memstat
