// The JVM that is loaded, and its symbols. Nothing here calls malloc.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "shim/elf/module.hpp"

namespace memstat::hotspot {

enum class JvmSymbol {
#define JVM_SYMBOL(name, mangled) name,
#include "shim/hotspot/symbols.def"
#undef JVM_SYMBOL
  count,
};

struct Extent {
  os::Address start = 0;
  std::size_t size = 0;

  bool contains(os::Address address) const { return address - start < size; }
  explicit operator bool() const { return start != 0; }
};

// A function that takes a memory tag and ends in the C library's allocator.
struct TaggedAllocator {
  enum class Kind { malloc, realloc, strdup };
  Kind kind = Kind::malloc;
  Extent code;
  // A part that the compiler split off, which cannot be called.
  bool is_fragment = false;
};

template <typename T, std::size_t Capacity>
struct BoundedList {
  std::array<T, Capacity> items{};
  std::size_t size = 0;

  void add(const T& item) {
    if (size < Capacity) items[size++] = item;
  }
  std::span<const T> all() const { return {items.data(), size}; }
};

// It does not change once libjvm() gives it.
struct LibJvm {
  os::Module* module = nullptr;
  std::array<Extent, static_cast<std::size_t>(JvmSymbol::count)> symbols{};
  BoundedList<TaggedAllocator, 24> tagged_allocators;
  BoundedList<Extent, 256> allocator_wrappers;

  Extent operator[](JvmSymbol symbol) const { return symbols[static_cast<std::size_t>(symbol)]; }
  // The value of a variable that is a pointer. 0 where the symbol is missing, or is something else.
  os::Address pointer_in(JvmSymbol symbol) const {
    const Extent variable = (*this)[symbol];
    return variable.size == sizeof(os::Address) ? *reinterpret_cast<const os::Address*>(variable.start) : 0;
  }
  bool is_hotspot() const { return static_cast<bool>((*this)[JvmSymbol::vm_structs]); }
  // Whether its memory can be split into NMT's categories.
  bool has_tags() const {
    return tagged_allocators.size != 0 &&
           ((*this)[JvmSymbol::tag_names] || (*this)[JvmSymbol::tag_name_pairs]);
  }
};

// Null until a library called libjvm.so has allocated memory. Any thread may call it.
const LibJvm* libjvm();

}  // namespace memstat::hotspot
