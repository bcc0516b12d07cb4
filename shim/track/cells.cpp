#include "shim/track/cells.hpp"

#include <linux/membarrier.h>

#include <algorithm>

#include "shim/libc/libc.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/os/system.hpp"
#include "shim/track/losses.hpp"

namespace memstat::track {
namespace {

using Pages = std::span<std::atomic<PageState>>;

constexpr std::size_t kPageBytes = os::kSmallestPageBytes;
// An allocating thread waits for at most this much of a trim.
constexpr std::size_t kPagesAtOnce = 64;

bool is_blank(os::Address page) {
  const std::span cells(reinterpret_cast<const std::atomic<std::uint64_t>*>(page), kPageBytes / 8);
  return std::ranges::all_of(cells,
                             [](const auto& cell) { return cell.load(std::memory_order_relaxed) == 0; });
}

// Makes what every other thread has stored so far visible to this one.
bool barrier_on_all_threads() {
  return os::is_single_threaded() ||
         os::system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

void trim_pages(os::Address start, Pages pages) {
  const auto is_in = [&](std::size_t index, PageState state) {
    return index < pages.size() && pages[index] == state && is_blank(start + index * kPageBytes);
  };
  std::size_t first = 0;
  while (first < pages.size() && !is_in(first, PageState::written)) {
    ++first;
  }
  if (first == pages.size()) return;

  const os::Guard guard(os::Lock::block_trim);
  for (std::size_t index = first; index < pages.size(); ++index) {
    if (is_in(index, PageState::written)) pages[index] = PageState::being_trimmed;
  }
  const bool may_discard = barrier_on_all_threads();
  for (std::size_t end = first; end < pages.size(); first = ++end) {
    while (may_discard && is_in(end, PageState::being_trimmed)) {
      ++end;
    }
    const os::Address from = os::page_ceiling(start + first * kPageBytes);
    const os::Address to = os::page_floor(start + end * kPageBytes);
    if (from < to) os::discard_pages(reinterpret_cast<void*>(from), to - from);
    std::ranges::fill(pages.subspan(first, end - first), PageState::blank);
    if (end < pages.size() && pages[end] == PageState::being_trimmed) pages[end] = PageState::written;
  }
}

}  // namespace

void* map_cells(std::atomic<void*>& cells, std::size_t bytes) {
  const os::Guard guard(os::Lock::block_leaves);
  if (cells == nullptr) cells = os::allocate_pages_permanently(bytes);
  if (cells == nullptr) note_loss(Loss::out_of_memory);
  return cells;
}

void mark_written(std::atomic<PageState>& page) {
  PageState state = PageState::blank;
  if (page.compare_exchange_strong(state, PageState::written) || state == PageState::written) return;
  const os::Guard guard(os::Lock::block_trim);
  page = PageState::written;
}

bool can_trim_cells() {
  return barrier_on_all_threads() ||
         (os::system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
          barrier_on_all_threads());
}

void trim_cells(void* cells, Pages pages) {
  for (std::size_t first = 0; cells != nullptr && first < pages.size(); first += kPagesAtOnce) {
    trim_pages(os::address_of(cells) + first * kPageBytes,
               pages.subspan(first, std::min(kPagesAtOnce, pages.size() - first)));
  }
}

}  // namespace memstat::track
