#include "report/sections/page.hpp"

#include <fmt/format.h>

#include "report/printable.hpp"

namespace memstat {

void Page::row(std::string_view label, Bytes bytes, std::string_view remark) const {
  line("  {:<16}{:>14}{}{}", inert(label), amount(bytes), remark.empty() ? "" : "  ", inert(remark));
}

void Page::left_out(std::size_t rows, std::size_t shown) const {
  if (rows > shown) line("  and {} more in the JSON dump", rows - shown);
}

std::string Page::reserved_committed(Bytes reserved_bytes, Bytes committed_bytes) const {
  return fmt::format("reserved={}, committed={}", amount(reserved_bytes), amount(committed_bytes));
}

std::string inert(std::string_view text) {
  constexpr std::string_view kMarker = "reserved=";
  std::string result = printable(text);
  for (auto at = result.find(kMarker); at != std::string::npos; at = result.find(kMarker, at)) {
    result.replace(at, kMarker.size(), "reserved\\x3d");
  }
  return result;
}

}  // namespace memstat
