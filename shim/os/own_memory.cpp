#include "shim/os/own_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "shim/os/lock.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

struct Mapping {
  std::atomic<Address> start;
  std::atomic<std::size_t> bytes;
};

constinit std::array<Mapping, 8192> mappings{};
constinit std::atomic<std::size_t> mappings_used{0};

bool remember(Address start, std::size_t bytes) {
  for (std::size_t index = 0; index < mappings.size(); ++index) {
    Address none = 0;
    if (mappings[index].start != 0 || !mappings[index].start.compare_exchange_strong(none, start)) continue;
    mappings[index].bytes = bytes;
    for (std::size_t used = mappings_used;
         used <= index && !mappings_used.compare_exchange_weak(used, index + 1);) {
    }
    return true;
  }
  return false;
}

// Under mlockall(MCL_FUTURE) a new mapping is filled at once, and counts against the host's limit. So it
// starts as one page, is unlocked, and grows.
void* map_unlocked(std::size_t bytes, int protection, int flags, int descriptor = -1,
                   std::size_t offset = 0) {
  bytes = page_ceiling(bytes);
  const long seed =
      system_call(SYS_mmap, 0, page_bytes(), protection, MAP_PRIVATE | flags, descriptor, offset);
  if (seed < 0) return nullptr;
  system_call(SYS_munlock, seed, page_bytes());
  // Where huge pages are always on, one written cell would cost 2 MB.
  system_call(SYS_madvise, seed, page_bytes(), MADV_NOHUGEPAGE);
  long start = system_call(SYS_mremap, seed, page_bytes(), bytes, MREMAP_MAYMOVE);
  if (start < 0) {
    // Near the limit on mappings, the kernel refuses to move one.
    system_call(SYS_munmap, seed, page_bytes());
    start = system_call(SYS_mmap, 0, bytes, protection, MAP_PRIVATE | flags, descriptor, offset);
  }
  if (start < 0) return nullptr;
  if (remember(start, bytes)) return reinterpret_cast<void*>(start);
  system_call(SYS_munmap, start, bytes);
  return nullptr;
}

// Hands out parts of mappings, which grow with all that it has handed out.
class Carver {
 public:
  void* take(std::size_t bytes, Address alignment) {
    const Guard guard(Lock::permanent_memory);
    if (guard.torn_by_fork()) forget_after_fork();
    Address start = (next_ + alignment - 1) & ~(alignment - 1);
    if (start + bytes > end_) {
      const std::size_t chunk_bytes = page_ceiling(
          std::max(bytes, std::clamp(taken_bytes_ / 4, kSmallestChunkBytes, kLargestChunkBytes)));
      if ((start = address_of(map_pages(chunk_bytes))) == 0) return nullptr;
      end_ = start + chunk_bytes;
    }
    taken_bytes_ += bytes;
    next_ = start + bytes;
    return reinterpret_cast<void*>(start);
  }

 private:
  static constexpr std::size_t kSmallestChunkBytes = 1 << 20;
  static constexpr std::size_t kLargestChunkBytes = 256 << 20;

  static void forget_after_fork();

  Address next_ = 0;
  Address end_ = 0;
  std::size_t taken_bytes_ = 0;
};

constinit Carver records;
constinit Carver page_carver;

void Carver::forget_after_fork() {
  records = page_carver = {};
}

constexpr std::size_t kReserveBytes = 4 << 20;
constexpr std::size_t kReservedMappings = 32;
constinit std::atomic<void*> reserve{nullptr};
constinit std::atomic<bool> is_withheld{false};

}  // namespace

void* map_pages(std::size_t bytes) {
  return map_unlocked(bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_NORESERVE);
}

const void* map_file(int descriptor, std::size_t offset, std::size_t bytes) {
  return map_unlocked(bytes, PROT_READ, 0, descriptor, offset);
}

void unlock_own_memory() {
  for_each_own_mapping([](Address start, std::size_t bytes) { system_call(SYS_munlock, start, bytes); });
}

void set_reserve_aside() {
  if (reserve != nullptr) return;
  void* pages = map_unlocked(kReserveBytes, PROT_NONE, MAP_ANONYMOUS | MAP_NORESERVE);
  // Pages that differ from their neighbours are a mapping each.
  for (std::size_t page = 1; pages != nullptr && page < kReservedMappings; page += 2) {
    system_call(SYS_mprotect, address_of(pages) + page * page_bytes(), page_bytes(), PROT_READ);
  }
  reserve = pages;
}

void withhold_reserve(bool withheld) {
  is_withheld = withheld;
}

bool give_up_reserve() {
  if (is_withheld) return false;
  void* pages = reserve.exchange(nullptr);
  if (pages != nullptr) unmap_pages(pages, kReserveBytes);
  return pages != nullptr;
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
  // The kernel refuses for locked pages, and the host can have locked ours by a raw system call.
  if (system_call(SYS_madvise, pages, bytes, MADV_DONTNEED) != -EINVAL) return;
  unlock_own_memory();
  system_call(SYS_madvise, pages, bytes, MADV_DONTNEED);
}

void* allocate_permanently(std::size_t bytes) {
  constexpr std::size_t kLargestRecordBytes = 256 << 10;
  return bytes > kLargestRecordBytes ? allocate_pages_permanently(bytes)
                                     : records.take(bytes, bytes >= 64 ? 64 : 8);
}

void* allocate_pages_permanently(std::size_t bytes) {
  return page_carver.take(bytes, page_bytes());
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

bool SideStack::reserve() {
  if (base_ != nullptr) return true;
  base_ = static_cast<char*>(map_pages(bytes_));
  if (base_ == nullptr) return false;
  system_call(SYS_mprotect, base_, page_bytes(), PROT_NONE);
  return true;
}

}  // namespace memstat::os
