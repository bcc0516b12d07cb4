// memstat's own memory, straight from the kernel. Any thread may call these, from a hook too.
// Each allocation gives zeroed memory, or null.
#pragma once

#include <cstddef>
#include <functional>
#include <new>
#include <string_view>

#include "shim/arch/cpu.hpp"

namespace memstat::os {

// A page costs nothing until it is written.
void* map_pages(std::size_t bytes);
void unmap_pages(void* pages, std::size_t bytes);
// For pages that are about to be written: one call is cheaper than a fault for each.
void populate_pages(void* pages, std::size_t bytes);
// Gives the pages back; they read as zero afterwards.
void discard_pages(void* pages, std::size_t bytes);
// Counts a large, page-aligned static table as if it came from map_pages.
void adopt_pages(void* pages, std::size_t bytes);

// Never freed. Aligned to 64 bytes from that size up, and to 8 below it.
void* allocate_permanently(std::size_t bytes);
// A copy that ends in a null byte.
const char* copy_permanently(std::string_view text);

template <typename T>
T* make_permanent() {
  void* memory = allocate_permanently(sizeof(T));
  return memory == nullptr ? nullptr : new (memory) T();
}

void for_each_own_mapping(const std::function<void(Address start, std::size_t bytes)>& visit);

// By mincore, which touches no page. Pages that are not mapped count as absent.
std::size_t resident_bytes(Address start, std::size_t bytes);
// Calls visit for each run of resident pages.
void for_each_resident_run(Address start, std::size_t bytes,
                           const std::function<void(Address start, std::size_t bytes)>& visit);

// A stack for work that could overflow a small host thread's. Its user serialises the calls.
class SideStack {
 public:
  constexpr explicit SideStack(std::size_t bytes) : bytes_(bytes) {}

  // False, with nothing run, where there is no memory for the stack.
  template <typename Function>
  bool run(Function function) {
    if (!reserve()) return false;
    call_on_stack(
        &function, [](void* argument) { (*static_cast<Function*>(argument))(); }, base_ + bytes_);
    return true;
  }

  // The first run does this too.
  bool reserve();

 private:
  std::size_t bytes_;
  char* base_ = nullptr;
};

}  // namespace memstat::os
