// What the kernel holds for the process, and what its cgroup is charged.
#include <fmt/format.h>

#include "report/sections/page.hpp"

namespace memstat {
namespace {

constexpr std::size_t kRowsShown = 25;

void write_row(std::string_view label, Bytes bytes, std::string_view remark, const Page& page) {
  page.line("  {:<16}{:>14}{}{}", inert(label), page.amount(bytes), remark.empty() ? "" : "  ",
            inert(remark));
}

void write_rows(const Resident& resident, const Page& page) {
  std::size_t shown = 0;
  Bytes rest_bytes = 0;
  for (const ResidentRow& row : resident.rows) {
    if (shown < kRowsShown && page.is_visible(row.bytes)) {
      write_row(name_of(row.kind), row.bytes, row.name + (row.deleted ? " (deleted)" : ""), page);
      ++shown;
    } else {
      rest_bytes += row.bytes;
    }
  }
  if (shown < resident.rows.size()) {
    write_row("smaller", rest_bytes, fmt::format("{} more in the JSON dump", resident.rows.size() - shown),
              page);
  }
  write_row("unexplained", resident.unexplained_bytes, "", page);
  write_row("RSS", resident.rss_bytes, "", page);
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

void write_cgroup(const Cgroup& cgroup, const Page& page) {
  page.heading(fmt::format("cgroup (v{})", cgroup.version));
  write_row("this process", cgroup.process_bytes, "", page);
  write_row("other processes", cgroup.other_processes_bytes, "", page);
  write_row("page cache", cgroup.page_cache_bytes, "", page);
  write_row("shared memory", cgroup.shared_memory_bytes, "", page);
  if (cgroup.kernel_bytes) write_row("kernel", *cgroup.kernel_bytes, "", page);

  Bytes limit_bytes = cgroup.limit_bytes.value_or(0);
  std::string remark = "no limit";
  if (limit_bytes > 0) {
    remark = fmt::format("{}% of the limit of {}", 100 * cgroup.charge_bytes / limit_bytes,
                         page.amount(limit_bytes));
  }
  write_row("charged", cgroup.charge_bytes, remark, page);
}

}  // namespace

void write_resident(const Snapshot& snapshot, const Page& page) {
  if (snapshot.resident.rss_bytes > 0) {
    page.heading("resident memory");
    write_rows(snapshot.resident, page);
    write_circumstances(snapshot.resident, page);
  }
  if (snapshot.cgroup) write_cgroup(*snapshot.cgroup, page);
}

}  // namespace memstat
