// memstat's own memory, straight from the kernel. Any thread may call these, from a hook too.
// Each allocation gives zeroed memory, or null.
#pragma once

#include <cstddef>
#include <functional>
#include <new>
#include <string_view>

#include "shim/arch/cpu.hpp"

namespace memstat::os {

// A page costs nothing until it is written, even where the host has locked all future mappings.
void* map_pages(std::size_t bytes);
void unmap_pages(void* pages, std::size_t bytes);
// For pages that are about to be written: one call is cheaper than a fault for each.
void populate_pages(void* pages, std::size_t bytes);
// Gives the pages back; they read as zero afterwards.
void discard_pages(void* pages, std::size_t bytes);
// A part of a file, read-only. The offset is that of a page.
const void* map_file(int descriptor, std::size_t offset, std::size_t bytes);
// Undoes the host's mlockall for all of our memory.
void unlock_own_memory();

// Sets address space and a few mappings aside, for a dump in a host that has used up its own.
void set_reserve_aside();
void withhold_reserve(bool withheld);
// False where it is withheld, or has been given up already.
bool give_up_reserve();

// Never freed. Aligned to 64 bytes from that size up, and to 8 below it.
void* allocate_permanently(std::size_t bytes);
// The same in whole pages. Many calls share a mapping, since the host may be short of those.
void* allocate_pages_permanently(std::size_t bytes);
// A copy that ends in a null byte.
const char* copy_permanently(std::string_view text);

template <typename T>
T* make_permanent() {
  void* memory = allocate_permanently(sizeof(T));
  return memory == nullptr ? nullptr : new (memory) T();
}

void for_each_own_mapping(const std::function<void(Address start, std::size_t bytes)>& visit);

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
  char* base() const { return base_; }
  std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_;
  char* base_ = nullptr;
};

}  // namespace memstat::os
