// Keeps one copy of each string of bytes, until a sweep finds it unmarked. Its user serialises the calls.
#pragma once

#include <array>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <utility>

#include "shim/os/private_heap.hpp"

namespace memstat::hotspot::java {

// The bytes follow it.
struct Interned {
  Interned* next;
  // For the table's user.
  std::uint32_t value;
  std::uint16_t size;
  bool is_marked;

  std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }
  template <typename T>
  std::span<const T> items() const {
    return {reinterpret_cast<const T*>(this + 1), size / sizeof(T)};  // NOLINT(bugprone-sizeof-*)
  }
};

class InternTable {
 public:
  // Null where memory has run out.
  Interned* keep(std::string_view text) {
    Interned*& first = buckets_[std::hash<std::string_view>()(text) % buckets_.size()];
    for (Interned* entry = first; entry != nullptr; entry = entry->next) {
      if (entry->text() == text) return entry;
    }
    void* memory = os::private_heap::allocate(sizeof(Interned) + text.size());
    if (memory == nullptr) return nullptr;
    first = new (memory) Interned{first, 0, static_cast<std::uint16_t>(text.size()), false};
    text.copy(reinterpret_cast<char*>(first + 1), text.size());
    return first;
  }

  template <typename T>
  Interned* keep_items(std::span<const T> items) {
    return keep({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
  }

  // Frees what is not marked, and clears the marks.
  void sweep() {
    for (Interned*& first : buckets_) {
      for (Interned** link = &first; *link != nullptr;) {
        if (std::exchange((*link)->is_marked, false)) {
          link = &(*link)->next;
        } else {
          os::private_heap::release(std::exchange(*link, (*link)->next));
        }
      }
    }
  }

 private:
  std::array<Interned*, 8192> buckets_;
};

}  // namespace memstat::hotspot::java
