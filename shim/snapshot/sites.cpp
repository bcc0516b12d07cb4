#include "shim/snapshot/sites.hpp"

#include <algorithm>

#include "shim/classify/user_rules.hpp"
#include "shim/hotspot/reservations.hpp"
#include "shim/snapshot/stacks.hpp"

namespace memstat::dump {
namespace {

Frame describe(track::FrameRecord& record) {
  Frame frame{.address = record.address};
  if (record.module == nullptr) return {.address = record.address, .function = record.function};
  {
    const os::Guard guard(os::Lock::classifier);
    classify::function_of(record);
  }
  frame.function = classify::demangle(record.function);
  frame.library = record.module->file_name;
  frame.offset = frame.function.empty() ? record.module_offset : record.function_offset;
  if (frame.function.empty()) frame.build_id = record.module->build_id;
  return frame;
}

std::vector<Frame> frames_of(const track::SiteRecord& site) {
  std::vector<Frame> frames;
  frames.reserve(site.frames.size());
  for (track::FrameRecord* record : site.frames) {
    frames.push_back(describe(*record));
  }
  return frames;
}

std::string category_of(const track::SiteRecord& site) {
  return std::string(track::category_names[site.category]);
}

Region region_of(const Stack& stack, os::ResidentPages& pages) {
  const os::Address end = stack.start + stack.reserved_bytes;
  Region region{{stack.start, end}, category::kThreadStack};
  // A stack fills from its top.
  const os::Address first =
      pages.source() == os::ResidentPages::Source::pagemap ? stack.start : end - stack.resident_bytes;
  for (os::Address page = first; page < end; page += os::page_bytes()) {
    if (pages.is_absent(page)) continue;
    if (region.committed.empty() || region.committed.back().end != page) region.committed.push_back({page});
    region.committed.back().end = std::min(end, page + os::page_bytes());
  }
  return region;
}

auto rank(const Site& site) {
  return site.malloc ? std::tuple(1, site.malloc->bytes, site.malloc->peak_bytes)
                     : std::tuple(0, site.mmap->reserved_bytes, site.mmap->peak_bytes);
}

}  // namespace

Blocks to_blocks(const track::Reading& reading) {
  return {reading.current.bytes, reading.current.count, reading.peak.bytes, reading.peak.count};
}

Space to_space(const track::SpaceGauge& gauge) {
  const Bytes committed_bytes = gauge.committed.current().bytes;
  return {std::max(gauge.reserved_bytes.load(), committed_bytes), committed_bytes,
          std::max(gauge.committed.peak().bytes, committed_bytes)};
}

std::vector<Site> list_sites(const track::Readings& readings) {
  const std::optional<hotspot::HeapFile> heap_file = hotspot::measure_heap_file();
  std::vector<Site> sites;
  sites.reserve(readings.sites.size());
  for (track::SiteId id = 0; id < readings.sites.size(); ++id) {
    const track::SiteRecord& record = track::ledger.sites[id];
    Site site;
    if (record.is_mapping) {
      site.mmap = to_space(record.mmap);
      if (heap_file && heap_file->site == id) {
        site.mmap->committed_bytes = heap_file->allocated_bytes;
        site.mmap->peak_bytes = heap_file->peak_bytes;
      }
      if (site.mmap->reserved_bytes == 0 && site.mmap->peak_bytes == 0) continue;
    } else {
      site.malloc = to_blocks(readings.sites[id]);
      if (site.malloc->count == 0 && site.malloc->peak_bytes == 0) continue;
    }
    site.category = category_of(record);
    site.frames = frames_of(record);
    sites.push_back(std::move(site));
  }
  std::ranges::sort(sites, std::greater<>(), rank);
  return sites;
}

std::vector<Region> list_regions() {
  std::vector<Region> regions;
  track::Owner previous;
  for (const track::Range& range : track::copy_ranges()) {
    if (range.owner.reservation != previous.reservation || range.owner.site != previous.site ||
        regions.back().range.end != range.start) {
      const track::SiteRecord& site = track::ledger.sites[range.owner.site];
      regions.push_back({{range.start, range.end}, category_of(site), frames_of(site)});
    }
    previous = range.owner;
    regions.back().range.end = range.end;
    if (!range.committed) continue;
    // Ranges also end where their Java stack changes.
    std::vector<AddressRange>& committed = regions.back().committed;
    if (committed.empty() || committed.back().end != range.start) committed.push_back({range.start});
    committed.back().end = range.end;
  }
  os::ResidentPages pages;
  pages.count_shared_pages();
  for (const Stack& stack : measure_stacks(pages)) {
    regions.push_back(region_of(stack, pages));
  }
  std::ranges::sort(regions, {}, [](const Region& region) { return region.range.start; });
  return regions;
}

}  // namespace memstat::dump
