#include "shim/track/block_map.hpp"

#include <linux/membarrier.h>
#include <sys/single_threaded.h>

#include <span>

#include "shim/os/system.hpp"
#include "shim/track/losses.hpp"

namespace memstat::track {
namespace {

// An allocating thread waits for at most this much of a trim.
constexpr std::size_t kTrimSliceBytes = 64 * os::kSmallestPageBytes;

bool is_blank_page(os::Address page) {
  const std::span cells(reinterpret_cast<const std::atomic<std::uint64_t>*>(page), os::page_bytes() / 8);
  return std::ranges::all_of(cells,
                             [](const auto& cell) { return cell.load(std::memory_order_relaxed) == 0; });
}

// Makes what every other thread has stored so far visible to this one.
bool barrier_on_all_threads() {
  if (__libc_single_threaded != 0) return true;
  const auto barrier = [] {
    return os::system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
  };
  return barrier() ||
         (os::system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 && barrier());
}

// Calls visit(index, value) for each cell that is set, without touching a page that does not exist.
template <typename Cells, typename Visit>
void for_each_set_cell(Cells& cells, Visit visit) {
  const os::Address first = os::address_of(cells.data());
  os::for_each_resident_run(first, sizeof cells, [&](os::Address start, std::size_t bytes) {
    const std::size_t end = (start + bytes - first) / sizeof cells[0];
    for (std::size_t index = (start - first) / sizeof cells[0]; index < end; ++index) {
      if (const auto value = cells[index].load(std::memory_order_relaxed)) visit(index, value);
    }
  });
}

}  // namespace

constinit BlockMap block_map{};

std::size_t BlockMap::leaf_bytes() const {
  return tiny_below_bytes_ == 0 ? offsetof(Leaf, tiny) : sizeof(Leaf);
}

BlockMap::Leaf* BlockMap::add_leaf(os::Address address) {
  const os::Guard guard(os::Lock::block_leaves);
  std::atomic<Leaf*>& slot = leaf_slot(address);
  if (slot != nullptr) return slot;
  auto* leaf = static_cast<Leaf*>(leaf_count_ == kMaxLeaves ? nullptr : os::map_pages(leaf_bytes()));
  if (leaf == nullptr) {
    note_loss(Loss::out_of_memory);
    return nullptr;
  }
  slot = leaf;
  leaf_indexes_[leaf_count_] = &slot - leaves_.data();
  ++leaf_count_;
  return leaf;
}

void BlockMap::for_each_leaf(const std::function<void(os::Address, Leaf&)>& visit) {
  for (const std::uint32_t index : std::span(leaf_indexes_).first(leaf_count_)) {
    visit(os::Address{index} << kLeafBits, *leaves_[index]);
  }
}

void BlockMap::for_each(const std::function<void(os::Address, Block)>& visit) {
  const auto place = [](std::uint64_t cell, std::size_t slice_bytes) { return cell * 8 % slice_bytes; };
  for_each_leaf([&](os::Address start, Leaf& leaf) {
    for_each_set_cell(leaf.large, [&](std::size_t index, std::uint64_t cell) {
      visit(start + index * kLargeSliceBytes + place(cell, kLargeSliceBytes), unpack_large(cell));
    });
    for_each_set_cell(leaf.small, [&](std::size_t index, std::uint32_t cell) {
      visit(start + index * kSmallSliceBytes + place(cell, kSmallSliceBytes), unpack_small(cell));
    });
    if (tiny_below_bytes_ == 0) return;
    for_each_set_cell(leaf.tiny, [&](std::size_t index, std::uint32_t cell) {
      visit(start + index * kTinySliceBytes, unpack_small(cell));
    });
  });
}

std::vector<os::Address> BlockMap::used_spans() {
  std::vector<os::Address> starts;
  for_each_leaf([&](os::Address start, Leaf&) { starts.push_back(start); });
  return starts;
}

void BlockMap::trim_pages(os::Address start, std::size_t bytes) {
  const os::Address end = start + bytes;
  while (start < end && !is_blank_page(start)) {
    start += os::page_bytes();
  }
  if (start == end) return;

  const os::Guard guard(os::Lock::block_trim);
  trimming_ = true;
  const bool may_discard = barrier_on_all_threads();
  for (os::Address page = start; may_discard && page < end; page += os::page_bytes()) {
    const os::Address first = page;
    while (page < end && is_blank_page(page)) {
      page += os::page_bytes();
    }
    if (page > first) os::discard_pages(reinterpret_cast<void*>(first), page - first);
  }
  trimming_ = false;
}

void BlockMap::trim() {
  // The first use registers the process, which can take milliseconds. No thread waits for us yet.
  if (!barrier_on_all_threads()) return;
  for_each_leaf([&](os::Address, Leaf& leaf) {
    os::for_each_resident_run(os::address_of(&leaf), leaf_bytes(), [&](os::Address start, std::size_t bytes) {
      for (std::size_t done = 0; done < bytes; done += kTrimSliceBytes) {
        trim_pages(start + done, std::min(kTrimSliceBytes, bytes - done));
      }
    });
  });
}

std::size_t BlockMap::resident_bytes() {
  std::size_t bytes = 0;
  for_each_leaf(
      [&](os::Address, Leaf& leaf) { bytes += os::resident_bytes(os::address_of(&leaf), leaf_bytes()); });
  return bytes;
}

void trim_block_map_if_shrunk() {
  // Growth counts too: blocks that come and go leave empty pages all over the allocator's free space.
  constexpr std::size_t kSlackBytes = 128 << 10;
  static constinit std::size_t trimmed_bytes = 0;
  static constinit std::int64_t most_blocks = 0;
  const std::size_t bytes = block_map.resident_bytes();
  const Amount live = ledger.total_malloc.current();
  most_blocks = std::max(most_blocks, live.count);
  const bool has_grown = bytes > trimmed_bytes + trimmed_bytes / 64 + kSlackBytes;
  const bool has_emptied = bytes > kSlackBytes && live.count < most_blocks - most_blocks / 4;
  if (!has_grown && !has_emptied) return;
  block_map.trim();
  trimmed_bytes = block_map.resident_bytes();
  most_blocks = live.count;
}

}  // namespace memstat::track
