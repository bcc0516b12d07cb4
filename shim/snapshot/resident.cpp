// First every resident page goes to whoever mapped it. Then each live block takes its share from there, and
// of what is left to the allocator, it keeps what its own books call free.
#include "shim/snapshot/resident.hpp"

#include <algorithm>

#include "report/categories.hpp"
#include "report/units.hpp"
#include "shim/hotspot/reservations.hpp"
#include "shim/libc/libc.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/address_space.hpp"
#include "shim/proc/proc.hpp"
#include "shim/snapshot/claims.hpp"
#include "shim/snapshot/free_space.hpp"
#include "shim/track/block_map.hpp"
#include "shim/track/mappings.hpp"

namespace memstat::dump {
namespace {

// pagemap's cost grows with the address space, and smaps' with RSS. But the kernel keeps the host from
// mapping memory while smaps counts a mapping, so it is used only where the space is mostly empty.
constexpr Bytes kEmptySpaceToWalkBytes = 16 * kGB;

using Source = os::ResidentPages::Source;

class Census {
 public:
  // False where it would take long, or falls short of the kernel's count. That is so with pages that are
  // protected, or shared with a forked child.
  bool count_by_pagemap();
  // False, with errno set, where that cannot be read.
  bool count_by_smaps();
  // False where the allocator could not be asked what is free.
  bool share_out_blocks();

  ResidentRows rows;
  std::optional<os::AllocatorBooks> books =
      track::allocator_library.empty() ? read_allocator_books() : std::nullopt;
  Claims claims{books ? books->heaps() : std::span<const os::Heap>()};
  os::ResidentPages pages;
  Count mapping_count = 0;

 private:
  void count(const os::KernelMapping& mapping);
  void count_file(const os::KernelMapping& mapping);
  void count_anonymous(const os::KernelMapping& mapping);
  Claim part_from(os::Address start, const os::KernelMapping& mapping) const;
  void add(Claim part, Bytes bytes);

  // The zero-filled data of a library follows its file.
  Claim last_library_;
};

bool Census::count_by_pagemap() {
  const Bytes before_bytes = os::read_rss_bytes().value_or(0);
  if (pages.source() != Source::pagemap) return false;
  Bytes budget_bytes = 2 * before_bytes + kEmptySpaceToWalkBytes;
  const bool was_read =
      os::for_each_kernel_mapping(os::own_proc_file("maps"), [&](const os::KernelMapping& mapping) {
        ++mapping_count;
        if (!mapping.accessible) return;
        budget_bytes -= static_cast<Bytes>(mapping.end - mapping.start);
        if (budget_bytes >= 0) count(mapping);
      });
  if (!was_read || budget_bytes < 0 || pages.source() != Source::pagemap) return false;
  const Bytes rss_bytes = std::min(before_bytes, os::read_rss_bytes().value_or(0));
  const Bytes missed_bytes = std::max<Bytes>(0, rss_bytes - rows.total_bytes());
  rows[kUnexplainedRow] += missed_bytes;
  return missed_bytes <= rss_bytes / 200 + 128 * kKB;
}

bool Census::count_by_smaps() {
  return os::for_each_kernel_mapping(os::own_proc_file("smaps"), [&](const os::KernelMapping& mapping) {
    ++mapping_count;
    if (mapping.rss_bytes > 0) count(mapping);
  });
}

void Census::count(const os::KernelMapping& mapping) {
  if (mapping.is_file() || mapping.name == "[vdso]") {
    count_file(mapping);
  } else {
    count_anonymous(mapping);
  }
}

void Census::count_file(const os::KernelMapping& mapping) {
  const Bytes bytes = mapping.rss_bytes ? *mapping.rss_bytes : pages.bytes_in(mapping.start, mapping.end);
  if (bytes == 0) return;
  RowId row = claims.from(mapping.start).row;
  // The JVM's heap and class archive can be files. Shared anonymous memory only looks like one.
  const bool is_jvms = row < kUnexplainedRow && is_hotspot_category(track::category_names[row]);
  if (!is_jvms && row != track::kMemstat && mapping.name != "/dev/zero") {
    const std::optional<os::Placement> library = os::locate_module(mapping.start);
    row = rows.row_for_path(mapping.name, library.has_value(), mapping.deleted, bytes);
    if (library) last_library_ = {library->start, os::page_ceiling(library->end), row};
    if (!library && mapping.offset == 0) rows.count_copy(row);
  }
  rows[row] += bytes;
}

Claim Census::part_from(os::Address start, const os::KernelMapping& mapping) const {
  Claim part = claims.from(start);
  part.end = std::min(part.end, mapping.end);
  if (mapping.name == "[stack]") part.row = kStacksRow;
  if (part.row != track::kMemstat && start >= last_library_.start && start < last_library_.end) {
    part = {start, std::min(part.end, last_library_.end), last_library_.row};
  }
  return part;
}

void Census::add(Claim part, Bytes bytes) {
  if (part.row == kUnexplainedRow && bytes > 0 && !pages.is_absent(part.end - 1) &&
      os::is_stack_end(part.end))
    part.row = kSpareStacksRow;
  rows[part.row] += bytes;
}

// Where the total is known, the largest part, which may span terabytes, gets what the others leave.
void Census::count_anonymous(const os::KernelMapping& mapping) {
  if (mapping.has_shared_pages) pages.count_shared_pages();
  Bytes left_bytes = mapping.rss_bytes.value_or(static_cast<Bytes>(mapping.end - mapping.start));
  const auto measure = [&](const Claim& part) {
    const Bytes bytes = std::min(left_bytes, pages.bytes_in(part.start, part.end));
    left_bytes -= bytes;
    add(part, bytes);
  };
  Claim largest;
  for (os::Address start = mapping.start; start < mapping.end;) {
    Claim part = part_from(start, mapping);
    start = part.end;
    if (mapping.rss_bytes && part.end - part.start > largest.end - largest.start) std::swap(part, largest);
    if (part.start != part.end) measure(part);
  }
  if (mapping.rss_bytes) add(largest, left_bytes);
}

bool Census::share_out_blocks() {
  const bool is_libcs = track::allocator_library.empty();
  std::optional<FreeChunks> free_chunks;
  if (books) free_chunks.emplace(*books, pages);
  UnseenBlocks unseen;
  Claim around;
  track::block_map.for_each([&](os::Address start, track::Block block) {
    if (start < around.start || start >= around.end) around = claims.from(start);
    const std::size_t bytes = block.bytes + track::ledger.accounts[block.account].key.overhead_bytes;
    os::Address end = start + (bytes <= 8 ? 8 : (bytes + 15) & ~std::size_t{15});
    unseen.pass(bytes);
    if (is_libcs) {
      const os::Span chunk = os::AllocatorBooks::chunk_of(start, bytes, books);
      start = chunk.start;
      end = chunk.end;
      if (free_chunks) free_chunks->pass(chunk);
      // Outside its heaps, glibc maps whole pages for one large block.
      if (around.row == kUnexplainedRow && bytes >= os::page_bytes()) {
        end = os::page_ceiling(end);
        start = os::page_floor(start);
      }
    }
    rows.move(around.row, track::category_of(block.account), pages.bytes_in(start, end));
  });
  const std::optional<Bytes> unseen_bytes =
      free_chunks ? std::max<Bytes>(0, rows[kAllocatorRow] - free_chunks->finish()) : unseen.finish();
  rows.move(kAllocatorRow, kUnexplainedRow, unseen_bytes.value_or(0));
  return unseen_bytes || track::ledger.total_malloc.peak().bytes == 0;
}

// Which arena has which chunk is not kept, so their resident bytes are shared in proportion.
void share_out_arena_chunks(const Snapshot& snapshot, ResidentRows& rows) {
  const std::optional<track::CategoryId> chunks = track::category_names.find(category::kArenaChunk);
  Bytes chunk_bytes = 0;
  for (const Category& category : snapshot.categories) {
    chunk_bytes +=
        category.arena.bytes + (category.name == category::kArenaChunk ? category.malloc.bytes : 0);
  }
  if (!chunks || chunk_bytes == 0) return;
  const double resident_share = static_cast<double>(rows[*chunks]) / static_cast<double>(chunk_bytes);
  for (const Category& category : snapshot.categories) {
    if (category.arena.bytes == 0) continue;
    rows.move(*chunks, track::category_named(category.name),
              static_cast<Bytes>(static_cast<double>(category.arena.bytes) * resident_share));
  }
}

// Before it became generational, ZGC mapped its heap three times over.
void set_aside_heap_aliases(ResidentRows& rows) {
  const std::optional<hotspot::HeapFile> file = hotspot::measure_heap_file();
  if (!file) return;
  const RowId heap = track::ledger.sites[file->site].category;
  rows.move(heap, kAliasRow, std::max<Bytes>(0, rows[heap] - file->allocated_bytes));
}

// "libtcmalloc_minimal.so.4" gives "tcmalloc_minimal".
std::string allocator_name() {
  std::string_view name = track::allocator_library;
  if (name.starts_with("lib")) name.remove_prefix(3);
  return name.empty() ? os::this_libc.name : std::string(name.substr(0, name.find_first_of(".-")));
}

void add_circumstances(Resident& resident, std::string_view status) {
  resident.allocator = allocator_name();
  if (const auto swap_kb = os::find_number(status, "VmSwap:")) resident.swap_bytes = *swap_kb * kKB;
  resident.mapping_limit = os::read_number("/proc/sys/vm/max_map_count");
  // As in "always [madvise] never".
  const std::string modes = os::read_file("/sys/kernel/mm/transparent_hugepage/enabled").value_or("");
  std::string_view rest = modes;
  os::take_word(rest, '[');
  if (rest.empty()) return;
  // A process can opt out, whatever the machine's mode.
  resident.transparent_huge_pages =
      os::find_number(status, "THP_enabled:") == 0 ? "never" : os::take_word(rest, ']');
}

}  // namespace

void add_resident(Snapshot& snapshot) {
  Resident& resident = snapshot.resident;
  const std::string status = os::read_file(os::own_proc_file("status")).value_or("");
  add_circumstances(resident, status);

  // pagemap shows pages from hugetlbfs, which are no part of RSS.
  const bool has_reserved_huge_pages = os::find_number(status, "HugetlbPages:") > 0;
  std::optional<Census> census(std::in_place);
  if ((has_reserved_huge_pages || !census->count_by_pagemap()) && !census.emplace().count_by_smaps()) {
    return snapshot.notes.push_back(
        {feature::kResident, os::describe_failed_read(os::own_proc_file("smaps"))});
  }
  const auto note = [&](const char* reason) { snapshot.notes.push_back({feature::kResident, reason}); };
  if (!census->share_out_blocks()) {
    note(track::allocator_library.empty()
             ? "the allocator's books cannot be read, so what it holds free is under unexplained"
             : "the allocator was not asked what is free, so its row includes any blocks that bypass malloc");
  }
  if (census->books && census->books->misses_cached_chunks()) {
    note("this glibc does not mark the free blocks in a thread's cache, so they are under unexplained");
  }
  if (census->pages.source() != Source::pagemap) {
    note("pagemap cannot be read, so the rows are estimates where owners share a mapping");
  }
  share_out_arena_chunks(snapshot, census->rows);
  set_aside_heap_aliases(census->rows);
  census->rows.write_to(resident, allocator_name());
  resident.mapping_count = census->mapping_count;
  if (census->books && census->books->arena_count() != 0)
    resident.allocator_arenas = census->books->arena_count();
}

}  // namespace memstat::dump
