// What the kernel holds for the process.
#include <fmt/format.h>

#include "report/sections/page.hpp"

namespace memstat {
namespace {

constexpr std::size_t kRowsShown = 25;

void write_rows(const Resident& resident, const Page& page) {
  std::size_t shown = 0;
  Bytes rest_bytes = 0;
  for (const ResidentRow& row : resident.rows) {
    if (shown < kRowsShown && page.is_visible(row.bytes)) {
      page.row(name_of(row.kind), row.bytes, row.name + (row.deleted ? " (deleted)" : ""));
      ++shown;
    } else {
      rest_bytes += row.bytes;
    }
  }
  if (shown < resident.rows.size()) {
    page.row("smaller", rest_bytes, fmt::format("{} more in the JSON dump", resident.rows.size() - shown));
  }
  page.row("unexplained", resident.unexplained_bytes);
  page.row("RSS", resident.rss_bytes);
}

void write_circumstances(const Resident& resident, const Page& page) {
  if (resident.swap_bytes > 0) page.line("  Swapped out: {}", page.amount(resident.swap_bytes.value_or(0)));
  if (resident.allocator) {
    page.line("  Allocator: {}{}", inert(*resident.allocator),
              resident.allocator_arenas ? fmt::format(", arenas: {}", *resident.allocator_arenas) : "");
  }
  if (resident.transparent_huge_pages) {
    page.line("  Transparent huge pages: {}", inert(*resident.transparent_huge_pages));
  }
  if (resident.mapping_count) {
    page.line("  Mappings: {}{}", *resident.mapping_count,
              resident.mapping_limit ? fmt::format(" of at most {}", *resident.mapping_limit) : "");
  }
}

}  // namespace

void write_resident(const Snapshot& snapshot, const Page& page) {
  if (snapshot.resident.rss_bytes > 0) {
    page.heading("resident memory");
    write_rows(snapshot.resident, page);
    write_circumstances(snapshot.resident, page);
  }
}

}  // namespace memstat
