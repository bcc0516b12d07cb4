// The block map's storage: a cell for each slice of a span of addresses. It keeps its own record of which
// pages have been written. The kernel cannot be asked: it may refuse, and calls a swapped page absent.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "shim/arch/cpu.hpp"

namespace memstat::track {

inline constexpr std::size_t kLeafSpanBytes = 4 << 20;

enum class PageState : std::uint8_t { blank, written, being_trimmed };

// The parts that do not depend on the kind of cell.
void* map_cells(std::atomic<void*>& cells, std::size_t bytes);
void mark_written(std::atomic<PageState>& page);
void trim_cells(void* cells, std::span<std::atomic<PageState>> pages);
// False where pages cannot be trimmed safely. The first call can take milliseconds.
bool can_trim_cells();

// Starts as zero bytes. Any thread may use it, from a hook too.
template <typename Word, std::size_t SliceBytes>
class Cells {
 public:
  // Stores the word and gives back the one that was there. False where memory has run out.
  [[gnu::always_inline]] bool exchange(os::Address address, Word& word) {
    void* cells = cells_.load(std::memory_order_acquire);
    if (cells == nullptr && (cells = map_cells(cells_, kBytes)) == nullptr) [[unlikely]] {
      return false;
    }
    Cell& cell = cell_in(cells, address);
    const Word old = cell.load(std::memory_order_relaxed);
    if (!store(cell, pages_[page_of(address)], word)) [[unlikely]] {
      store_again(cell, pages_[page_of(address)], word);
    }
    word = old;
    return true;
  }

  template <bool Clear = false>
  [[gnu::always_inline]] Word load(os::Address address) {
    void* cells = cells_.load(std::memory_order_acquire);
    if (cells == nullptr) return 0;
    Cell& cell = cell_in(cells, address);
    const Word word = cell.load(std::memory_order_relaxed);
    if (Clear && word != 0) cell.store(0, std::memory_order_relaxed);
    return word;
  }
  void clear(os::Address address) { load<true>(address); }

  // False where the address's page of cells is known to be blank.
  bool may_hold(os::Address address) const {
    return pages_[page_of(address)].load(std::memory_order_relaxed) != PageState::blank;
  }

  std::size_t written_bytes() const {
    std::size_t bytes = 0;
    for (const std::atomic<PageState>& page : pages_) {
      if (page.load(std::memory_order_relaxed) != PageState::blank) bytes += os::kSmallestPageBytes;
    }
    return bytes;
  }
  void trim() { trim_cells(cells_, pages_); }

 private:
  using Cell = std::atomic<Word>;
  static constexpr std::size_t kBytes = kLeafSpanBytes / SliceBytes * sizeof(Word);

  static Cell& cell_in(void* cells, os::Address address) {
    return static_cast<Cell*>(cells)[address % kLeafSpanBytes / SliceBytes];
  }
  static std::size_t page_of(os::Address address) {
    return address % kLeafSpanBytes / (os::kSmallestPageBytes / sizeof(Word) * SliceBytes);
  }

  // A trim that began before the store may have discarded it. Then the page's state or the cell shows that.
  // One that begins later sees the store, thanks to its barrier on all threads.
  [[gnu::always_inline]] static bool store(Cell& cell, const std::atomic<PageState>& page, Word word) {
    cell.store(word, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return page.load(std::memory_order_acquire) == PageState::written &&
           cell.load(std::memory_order_relaxed) == word;
  }

  [[gnu::noinline, gnu::cold]] static void store_again(Cell& cell, std::atomic<PageState>& page, Word word) {
    do {
      mark_written(page);
    } while (!store(cell, page, word));
  }

  std::atomic<void*> cells_;
  std::array<std::atomic<PageState>, kBytes / os::kSmallestPageBytes> pages_;
};

}  // namespace memstat::track
