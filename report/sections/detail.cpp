// What NMT's detail level adds: the virtual memory map and the call sites.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>

#include "report/sections/page.hpp"

namespace memstat {
namespace {

constexpr std::string_view kClosingIndent = "                             ";

std::string describe(const Frame& frame) {
  if (!frame.function.empty()) {
    bool names_library = !frame.library.empty() && frame.library != "libjvm.so";
    return fmt::format(FMT_COMPILE("{}+{:#x}{}"), frame.function, frame.offset,
                       names_library ? " in " + frame.library : "");
  }
  if (frame.library.empty()) return "";
  return fmt::format(" in {}+{:#x}{}", frame.library, frame.offset,
                     frame.build_id.empty() ? "" : " (build id " + frame.build_id + ")");
}

void write_frames(const std::vector<Frame>& frames, std::string_view indent, const Page& page) {
  for (const Frame& frame : frames) {
    page.line("{}{}", indent, frame_line(frame));
  }
}

Bytes size_of(const AddressRange& range) {
  return static_cast<Bytes>(range.end - range.start);
}

std::string describe(const AddressRange& range, std::string_view state, const Page& page) {
  return fmt::format("[{:#018x} - {:#018x}] {} {}", range.start, range.end, state,
                     page.amount(size_of(range)));
}

void write_region(const Region& region, const Page& page) {
  if (!page.is_visible(size_of(region.range))) return;
  std::uint64_t committed_bytes = 0;
  for (const AddressRange& part : region.committed) {
    committed_bytes += part.end - part.start;
  }
  bool all_committed = committed_bytes == region.range.end - region.range.start;

  page.line(" \n{} for {} {}",
            describe(region.range, all_committed ? "reserved and committed" : "reserved", page),
            inert(region.category), region.frames.empty() ? "" : "from");
  write_frames(region.frames, "    ", page);
  if (all_committed) return;
  for (const AddressRange& part : region.committed) {
    if (page.is_visible(size_of(part))) page.line("\n\t{} ", describe(part, "committed", page));
  }
}

// Empty for a site that is too small to print.
std::string closing_line(const Site& site, const Snapshot& snapshot, const Page& page) {
  if (const auto& malloc = site.malloc) {
    if (!page.is_visible(std::max(malloc->bytes, malloc->peak_bytes.value_or(0)))) return "";
    return fmt::format("(malloc={} type={}{}){}", page.amount(malloc->bytes), inert(site.category),
                       count_suffix(*malloc), peak_suffix(*malloc, snapshot, page));
  }
  if (!site.mmap || !page.is_visible(site.mmap->reserved_bytes)) return "";
  return fmt::format("({} Type={})",
                     page.reserved_committed(site.mmap->reserved_bytes, site.mmap->committed_bytes),
                     inert(site.category));
}

}  // namespace

std::string frame_line(const Frame& frame) {
  return fmt::format(FMT_COMPILE("[{:#018x}]{}"), frame.address, inert(describe(frame)));
}

void write_detail(const Snapshot& snapshot, const Page& page) {
  page.line("Virtual memory map:");
  for (const Region& region : snapshot.regions) {
    write_region(region, page);
  }

  page.line("Details:\n");
  Count omitted = 0;
  for (const Site& site : snapshot.sites) {
    std::string closing = closing_line(site, snapshot, page);
    if (closing.empty()) {
      ++omitted;
      continue;
    }
    write_frames(site.frames, "", page);
    page.line("{}{}\n", kClosingIndent, closing);
  }
  if (omitted > 0) page.line("({} call sites weighting less than 1{} each omitted.)\n", omitted, page.unit());
}

}  // namespace memstat
