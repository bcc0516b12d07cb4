#include "shim/snapshot/tracked_memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "report/categories.hpp"
#include "shim/classify/frames.hpp"
#include "shim/hotspot/heap/lent_blocks.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/address_space.hpp"
#include "shim/proc/proc.hpp"
#include "shim/snapshot/claims.hpp"
#include "shim/snapshot/free_space.hpp"
#include "shim/track/block_map.hpp"
#include "shim/track/losses.hpp"
#include "shim/track/mappings.hpp"

namespace memstat::dump {
namespace {

using holders::Allocation;
using holders::Backing;
using holders::Origin;

// The first thread's control block is in no stack: what lies below it is the loader's, and in use.
// A thread's id is the lower half of a word. Before glibc 2.25, every thread has the pid in the upper half.
bool is_of_first_thread(os::Address control_block) {
  const auto words = os::read_memory<std::array<os::Address, 96>>(control_block);
  const auto lower_half = [](os::Address word) { return static_cast<pid_t>(word); };
  return words && std::ranges::count(*words, getpid(), lower_half) != 0;
}

Origin find_origin(const track::SiteRecord& site) {
  const std::string_view category = track::category_names[site.category];
  if (site.category == track::kUnsplitJvm) return site.is_mapping ? Origin::jvm : Origin::unknown;
  track::FrameRecord* frame = site.frames.empty() ? nullptr : site.frames.front();
  const bool is_in_jvm =
      frame != nullptr && frame->module != nullptr && frame->module->file_name == "libjvm.so";
  if (!is_in_jvm) {
    // Direct buffers from before memstat came have no site in libjvm.
    const bool is_direct =
        category == category::kOther || (category == category::kInternal && !site.is_mapping);
    return site.category != track::kUnknown && !is_direct && is_hotspot_category(category) ? Origin::jvm
                                                                                           : Origin::host;
  }
  if (site.is_mapping) return Origin::jvm;
  const os::Guard guard(os::Lock::classifier);
  return hotspot::heap::is_lent(category, classify::function_of(*frame)) ? Origin::host : Origin::jvm;
}

// The parts of one mmap call, which mprotect or munmap may have cut up.
void for_each_reservation(const std::function<void(const track::Owner&, Allocation)>& visit) {
  const std::vector<track::Range> ranges = track::copy_ranges();
  for (std::size_t next = 0; next < ranges.size();) {
    const track::Range& first = ranges[next];
    os::Address end = first.start;
    Bytes committed_bytes = 0;
    for (; next < ranges.size() && ranges[next].start == end && ranges[next].owner == first.owner; ++next) {
      end = ranges[next].end;
      if (ranges[next].committed) committed_bytes += static_cast<Bytes>(end - ranges[next].start);
    }
    visit(first.owner,
          {.start = first.start, .bytes = end - first.start, .committed_bytes = committed_bytes});
  }
}

void add_all_but(const std::vector<os::Span>& spared, os::Span span, std::vector<AddressRange>& ranges) {
  for (auto next = std::ranges::upper_bound(spared, span.start, {}, &os::Span::end);
       next != spared.end() && next->start < span.end; ++next) {
    if (span.start < next->start) ranges.push_back({span.start, next->start});
    span.start = next->end;
  }
  if (span.start < span.end) ranges.push_back({span.start, span.end});
}

}  // namespace

Origin TrackedMemory::origin_of(track::SiteId site) {
  if (site >= origins_.size()) origins_.resize(site + 1);
  std::optional<Origin>& origin = origins_[site];
  if (!origin) origin = find_origin(track::ledger.sites[site]);
  return *origin;
}

void TrackedMemory::for_each(const std::function<void(const Allocation&)>& visit) {
  track::block_map.for_each([&](os::Address start, track::Block block) {
    const track::AccountKey& key = track::ledger.accounts[block.account].key;
    if (track::category_of(block.account) == track::kMemstat) return;
    // The JVM's own NMT puts a header of whole words in front, and a shorter mark behind.
    const std::size_t header_bytes = key.overhead_bytes / sizeof(os::Address) * sizeof(os::Address);
    visit({start + header_bytes, block.bytes, track::category_of(block.account), origin_of(key.site)});
  });
  for_each_mapping(visit);
}

void TrackedMemory::for_each_mapping(const std::function<void(const Allocation&)>& visit) {
  std::vector<AddressRange> files;
  os::for_each_kernel_mapping(std::string(os::kOwnProc) + "/maps", [&](const os::KernelMapping& mapping) {
    if (mapping.is_file() && mapping.name != "/dev/zero") files.push_back({mapping.start, mapping.end});
  });
  for_each_reservation([&](const track::Owner& owner, Allocation mapping) {
    mapping.category = track::ledger.sites[owner.site].category;
    mapping.origin = origin_of(owner.site);
    const auto file = std::ranges::upper_bound(files, mapping.start, {}, &AddressRange::end);
    mapping.backing =
        file != files.end() && file->start <= mapping.start ? Backing::file : Backing::anonymous;
    // Where HotSpot's memory cannot be told apart, its mappings are left to be searched as any other memory.
    if (mapping.origin != Origin::jvm) visit(mapping);
  });
}

std::vector<AddressRange> TrackedMemory::dead_ranges() {
  std::vector<AddressRange> dead;
  std::optional<os::AllocatorBooks> books = read_allocator_books();
  const std::vector<os::Span> unseen = find_unseen_chunks(books);
  const Claims claims(books ? std::span(books->heaps()) : std::span<const os::Heap>());
  os::for_each_kernel_mapping(std::string(os::kOwnProc) + "/maps", [&](const os::KernelMapping& mapping) {
    if (!mapping.accessible) return;
    for (Claim part{.end = mapping.start}; part.end < mapping.end;) {
      part = claims.from(part.end);
      part.end = std::min(part.end, mapping.end);
      // musl's allocator also uses the spare ends of libraries' data.
      if (mapping.is_file() && part.row != kAllocatorRow) continue;
      // HotSpot's mappings point only to its own blocks, which get no state where they are known.
      const bool is_hotspots = !track::came_late && part.row < kUnexplainedRow &&
                               part.row != track::kUnknown &&
                               is_hotspot_category(track::category_names[part.row]);
      if (part.row == kAllocatorRow || is_hotspots) add_all_but(unseen, {part.start, part.end}, dead);
      // An ended thread's control block still has its table of thread-local storage.
      if (part.row == kUnexplainedRow) {
        const std::optional<os::Address> control = os::control_block_below(part.end);
        if (control && !is_of_first_thread(*control)) dead.push_back({part.start, *control});
      }
    }
  });
  return dead;
}

std::string TrackedMemory::category_name(std::uint8_t category) {
  return std::string(track::category_names[category]);
}

}  // namespace memstat::dump
