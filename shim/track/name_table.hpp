#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "shim/os/lock.hpp"
#include "shim/os/own_memory.hpp"

namespace memstat::track {

// Gives names one-byte ids. Any thread may use it, from a hook too.
class NameTable {
 public:
  static constexpr std::size_t kCapacity = 256;

  constexpr NameTable(std::initializer_list<const char*> first_names) : size_(first_names.size()) {
    std::copy(first_names.begin(), first_names.end(), names_.begin());
  }

  std::optional<std::uint8_t> find(std::string_view name) const {
    for (std::size_t id = 0; id < size(); ++id) {
      if (names_[id] == name) return id;
    }
    return std::nullopt;
  }

  // Empty where the table is full.
  std::optional<std::uint8_t> find_or_add(std::string_view name) {
    if (const auto id = find(name)) return id;
    const os::Guard guard(os::Lock::names);
    if (const auto id = find(name)) return id;
    const char* copy = size() == kCapacity ? nullptr : os::copy_permanently(name);
    if (copy == nullptr) return std::nullopt;
    names_[size()] = copy;
    return size_++;
  }

  std::size_t size() const { return size_.load(std::memory_order_acquire); }
  std::string_view operator[](std::size_t id) const { return names_[id]; }

 private:
  std::array<const char*, kCapacity> names_{};
  std::atomic<std::size_t> size_;
};

}  // namespace memstat::track
