#include "shim/libc/glibc_layout.hpp"

#include <array>

#include "shim/os/files.hpp"
#include "shim/os/own_memory.hpp"

namespace memstat::os::glibc {
namespace {

// The start of heap_info, in malloc/arena.c.
struct HeapHeader {
  Address arena;
  Address previous;
  std::size_t used_bytes;
  std::size_t accessible_bytes;
};

// An arena's state follows the header of its first heap.
constexpr std::size_t kLargestHeaderBytes = 128;

template <typename T>
std::optional<T> read_if_resident(Address page) {
  return resident_bytes(page, page_bytes()) == 0 ? std::nullopt : read_memory<T>(page);
}

}  // namespace

std::optional<Heap> heap_at(Address start) {
  const HeapHeader header = read_if_resident<HeapHeader>(start).value_or(HeapHeader{});
  const bool sizes_fit = header.used_bytes != 0 && header.used_bytes <= header.accessible_bytes &&
                         header.accessible_bytes <= kHeapSpanBytes &&
                         header.accessible_bytes % page_bytes() == 0;
  const bool starts_arena = header.previous == 0;
  const Address arena_offset = starts_arena ? header.arena - start : header.arena % kHeapSpanBytes;
  if (!sizes_fit || header.previous % kHeapSpanBytes != 0 || arena_offset < sizeof header ||
      arena_offset > kLargestHeaderBytes) {
    return std::nullopt;
  }
  return Heap{start + header.accessible_bytes, starts_arena};
}

// The top of a stack holds the thread's control block, whose first and third words point to itself.
bool is_stack_end(Address end) {
  const Address page = end - page_bytes();
  const auto words = read_if_resident<std::array<Address, kSmallestPageBytes / sizeof(Address)>>(page);
  for (std::size_t index = 0; words && index < words->size(); index += 8) {
    const Address address = page + index * sizeof(Address);
    if ((*words)[index] == address && (*words)[index + 2] == address) return true;
  }
  return false;
}

}  // namespace memstat::os::glibc
