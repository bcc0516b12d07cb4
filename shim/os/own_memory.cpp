#include "shim/os/own_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "shim/os/lock.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

struct Mapping {
  std::atomic<Address> start;
  std::atomic<std::size_t> bytes;
};

// Most are the block map's, one for each 64 MB that holds heap, so this is room for a terabyte.
constinit std::array<Mapping, 16384> mappings{};
constinit std::atomic<std::size_t> mappings_used{0};

bool remember(Address start, std::size_t bytes) {
  for (std::size_t index = 0; index < mappings.size(); ++index) {
    Address none = 0;
    if (mappings[index].start != 0 || !mappings[index].start.compare_exchange_strong(none, start)) continue;
    mappings[index].bytes = bytes;
    for (std::size_t used = mappings_used;
         used <= index && !mappings_used.compare_exchange_weak(used, index + 1);) {
    }
    // Where huge pages are always on, one written cell would cost 2 MB.
    if (bytes >= (64 << 10)) system_call(SYS_madvise, start, bytes, MADV_NOHUGEPAGE);
    return true;
  }
  return false;
}

constexpr std::size_t kPermanentChunkBytes = 1 << 20;
constinit Address permanent_next = 0;
constinit Address permanent_end = 0;

}  // namespace

void* map_pages(std::size_t bytes) {
  bytes = page_ceiling(bytes);
  const long start = system_call(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start < 0) return nullptr;
  if (remember(start, bytes)) return reinterpret_cast<void*>(start);
  system_call(SYS_munmap, start, bytes);
  return nullptr;
}

void unmap_pages(void* pages, std::size_t bytes) {
  for (std::size_t index = 0; index < mappings_used; ++index) {
    if (mappings[index].start != address_of(pages)) continue;
    mappings[index].bytes = 0;
    mappings[index].start = 0;
    break;
  }
  system_call(SYS_munmap, pages, bytes);
}

void populate_pages(void* pages, std::size_t bytes) {
  system_call(SYS_madvise, page_floor(address_of(pages)), bytes, MADV_POPULATE_WRITE);
}

void discard_pages(void* pages, std::size_t bytes) {
  system_call(SYS_madvise, pages, bytes, MADV_DONTNEED);
}

void adopt_pages(void* pages, std::size_t bytes) {
  remember(address_of(pages), bytes);
}

void* allocate_permanently(std::size_t bytes) {
  if (bytes > kPermanentChunkBytes / 4) return map_pages(bytes);
  const Guard guard(Lock::permanent_memory);
  if (guard.torn_by_fork()) permanent_next = permanent_end = 0;
  const Address alignment = bytes >= 64 ? 64 : 8;
  Address start = (permanent_next + alignment - 1) & ~(alignment - 1);
  if (start + bytes > permanent_end) {
    start = address_of(map_pages(kPermanentChunkBytes));
    if (start == 0) return nullptr;
    permanent_end = start + kPermanentChunkBytes;
  }
  permanent_next = start + bytes;
  return reinterpret_cast<void*>(start);
}

const char* copy_permanently(std::string_view text) {
  auto* copy = static_cast<char*>(allocate_permanently(text.size() + 1));
  if (copy != nullptr) text.copy(copy, text.size());
  return copy;
}

void for_each_own_mapping(const std::function<void(Address, std::size_t)>& visit) {
  for (std::size_t index = 0; index < mappings_used; ++index) {
    const Address start = mappings[index].start;
    const std::size_t bytes = mappings[index].bytes;
    if (start != 0 && bytes != 0) visit(start, bytes);
  }
}

void for_each_resident_run(Address start, std::size_t bytes,
                           const std::function<void(Address, std::size_t)>& visit) {
  std::array<unsigned char, 1024> states{};
  const Address end = page_ceiling(start + bytes);
  for (start = page_floor(start); start < end; start += states.size() * page_bytes()) {
    const std::size_t pages = std::min(states.size(), (end - start) / page_bytes());
    if (system_call(SYS_mincore, start, pages * page_bytes(), states.data()) != 0) continue;
    for (std::size_t page = 0; page < pages; ++page) {
      const std::size_t first = page;
      while (page < pages && (states[page] & 1) != 0) {
        ++page;
      }
      if (page > first) visit(start + first * page_bytes(), (page - first) * page_bytes());
    }
  }
}

std::size_t resident_bytes(Address start, std::size_t bytes) {
  std::size_t total = 0;
  for_each_resident_run(start, bytes, [&total](Address, std::size_t run_bytes) { total += run_bytes; });
  return total;
}

bool SideStack::reserve() {
  if (base_ != nullptr) return true;
  base_ = static_cast<char*>(map_pages(bytes_));
  if (base_ == nullptr) return false;
  system_call(SYS_mprotect, base_, page_bytes(), PROT_NONE);
  return true;
}

}  // namespace memstat::os
