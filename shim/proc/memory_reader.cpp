#include "shim/proc/memory_reader.hpp"

#include <algorithm>
#include <cstring>
#include <string>

#include "shim/os/system.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::os {
namespace {

constexpr std::size_t kCachedPages = 128;
constexpr std::size_t kWordsPerPage = PageCache::kPageBytes / sizeof(Address);
constexpr std::size_t kBufferBytes = 64 << 10;
constexpr std::size_t kPagesPerQuery = 2048;
// No page starts here.
constexpr Address kNoPage = 1;

constexpr std::uint64_t kPagePresent = std::uint64_t{1} << 63;
constexpr std::uint64_t kSwapped = std::uint64_t{1} << 62;

}  // namespace

PageCache::PageCache() : starts_(kCachedPages, kNoPage), words_(kCachedPages * kWordsPerPage) {}

std::span<const Address> PageCache::page_of(Address address) {
  const Address start = address & ~(kPageBytes - 1);
  const std::size_t slot = start / kPageBytes % kCachedPages;
  if (starts_[slot] != start) load({start, start + kPageBytes});
  if (starts_[slot] != start) return {};
  return std::span(words_).subspan(slot * kWordsPerPage, kWordsPerPage);
}

Address PageCache::load(Span span) {
  const Address start = span.start & ~(kPageBytes - 1);
  const std::size_t slot = start / kPageBytes % kCachedPages;
  const std::size_t pages = std::min((span.end - start + kPageBytes - 1) / kPageBytes, kCachedPages - slot);
  const bool is_read = read_memory(start, &words_[slot * kWordsPerPage], pages * kPageBytes);
  for (std::size_t page = 0; page < pages; ++page) {
    starts_[slot + page] = is_read ? start + page * kPageBytes : kNoPage;
  }
  return start + pages * kPageBytes;
}

bool PageCache::copy(Address address, void* into, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const std::span page = std::as_bytes(page_of(address + done));
    if (page.empty()) return false;
    const std::size_t offset = (address + done) % kPageBytes;
    const std::size_t part = std::min(bytes - done, kPageBytes - offset);
    std::memcpy(static_cast<char*>(into) + done, page.data() + offset, part);
    done += part;
  }
  return true;
}

void PageCache::forget() {
  std::ranges::fill(starts_, kNoPage);
}

WordReader::WordReader()
    : pagemap_(std::string(kOwnProc) + "/pagemap"),
      entries_(kPagesPerQuery),
      buffer_(kBufferBytes / sizeof(Address)),
      has_swapped_(find_number(read_file(std::string(kOwnProc) + "/status").value_or(""), "VmSwap:") != 0) {}

bool WordReader::is_worth_reading(std::uint64_t pagemap_entry) {
  if ((pagemap_entry & kSwapped) == 0) return (pagemap_entry & kPagePresent) != 0;
  swapped_bytes_ += page_bytes();
  return !has_skipped_swap();
}

bool WordReader::visit_by_page(Address start, Address end, const Visit& visit) {
  while (start < end) {
    const std::size_t offset = start % PageCache::kPageBytes;
    const std::size_t bytes = std::min(end - start, PageCache::kPageBytes - offset);
    const std::span page = cache_.page_of(start);
    if (!page.empty() && !visit(page.subspan(offset / sizeof(Address), bytes / sizeof(Address))))
      return false;
    start += bytes;
  }
  return true;
}

bool WordReader::visit_in_bulk(Address start, Address end, const Visit& visit) {
  for (; start < end; start += kBufferBytes) {
    const std::size_t bytes = std::min(end - start, kBufferBytes);
    const bool goes_on = read_memory(start, buffer_.data(), bytes)
                             ? visit(std::span(buffer_).first(bytes / sizeof(Address)))
                             : visit_by_page(start, start + bytes, visit);
    if (!goes_on) return false;
  }
  return true;
}

void WordReader::for_each_run(Address start, Address end, const Visit& visit) {
  start = (start + sizeof(Address) - 1) & ~(sizeof(Address) - 1);
  end &= ~(sizeof(Address) - 1);
  if (start >= end) return;
  // An untouched page reads as the kernel's zero page, which is in no RSS. For so few, asking costs more.
  if (end - start <= PageCache::kPageBytes && !has_swapped_)
    return static_cast<void>(visit_by_page(start, end, visit));

  for (Address window = page_floor(start); window < end; window += kPagesPerQuery * page_bytes()) {
    const std::size_t pages = std::min(kPagesPerQuery, (page_ceiling(end) - window) / page_bytes());
    const std::size_t bytes = pages * sizeof entries_[0];
    if (system_call(SYS_pread64, pagemap_.number(), entries_.data(), bytes,
                    window / page_bytes() * sizeof entries_[0]) != static_cast<long>(bytes)) {
      std::ranges::fill(entries_, kPagePresent);
    }
    for (std::size_t page = 0; page < pages; ++page) {
      const Address first = window + page * page_bytes();
      while (page < pages && is_worth_reading(entries_[page])) {
        ++page;
      }
      if (!visit_in_bulk(std::max(first, start), std::min(window + page * page_bytes(), end), visit)) return;
    }
    if (!visit({})) return;
  }
}

}  // namespace memstat::os
