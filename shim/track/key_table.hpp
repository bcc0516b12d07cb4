// A hash table that only grows. Any thread may call find without a lock; its user serialises the rest.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "shim/os/own_memory.hpp"

namespace memstat::track {

// `first` is never 0.
struct Key {
  std::uint64_t first;
  std::uint32_t second;
};

// A Value starts as zero bytes, and must mean "not filled in yet" like that: readers can see it at once.
template <typename Value, std::size_t MaxEntries>
class KeyTable {
 public:
  constexpr KeyTable() = default;

  [[gnu::always_inline]] Value* find(Key key) const {
    Table* table = table_.load(std::memory_order_acquire);
    if (table == nullptr) return nullptr;
    for (std::size_t index = hash(key);; ++index) {
      Entry& entry = table->entries()[index & table->mask];
      const std::uint64_t first = entry.first.load(std::memory_order_acquire);
      if (first == key.first && entry.second == key.second) [[likely]] {
        return &entry.value;
      }
      if (first == 0) return nullptr;
    }
  }

  // Null where the table is full or memory has run out. The pointer is good for writing until the next call.
  Value* find_or_add(Key key) {
    if (Value* value = find(key)) return value;
    const Table* table = table_.load(std::memory_order_relaxed);
    if (is_full() || ((table == nullptr || size_ >= table->mask / 2) && !grow())) return nullptr;
    ++size_;
    return &place(*table_.load(std::memory_order_relaxed), key).value;
  }

  bool is_full() const { return size_.load(std::memory_order_relaxed) >= MaxEntries - 2; }

  template <typename Visit>
  void for_each(Visit visit) {
    Table* table = table_.load(std::memory_order_relaxed);
    for (std::size_t index = 0; table != nullptr && index <= table->mask; ++index) {
      Entry& entry = table->entries()[index];
      if (entry.first != 0) visit(Key{entry.first, entry.second}, entry.value);
    }
  }

 private:
  struct Entry {
    std::atomic<std::uint64_t> first;
    std::uint32_t second;
    Value value;
  };

  struct alignas(64) Table {
    std::size_t mask;
    Entry* entries() { return reinterpret_cast<Entry*>(this + 1); }
  };

  static std::size_t hash(Key key) {
    return ((key.first + (std::uint64_t{key.second} << 20)) * 0x9e3779b97f4a7c15) >> 40;
  }

  static Entry& place(Table& table, Key key) {
    std::size_t index = hash(key);
    while (table.entries()[index & table.mask].first != 0) {
      ++index;
    }
    Entry& entry = table.entries()[index & table.mask];
    entry.second = key.second;
    entry.first.store(key.first, std::memory_order_release);
    return entry;
  }

  // The old table stays, since a reader may still be in it. All of them together are smaller than the new
  // one.
  bool grow() {
    const Table* old = table_.load(std::memory_order_relaxed);
    const std::size_t capacity = old == nullptr ? 1024 : (old->mask + 1) * 2;
    auto* table = static_cast<Table*>(os::allocate_permanently(sizeof(Table) + capacity * sizeof(Entry)));
    if (table == nullptr) return false;
    os::populate_pages(table, capacity * sizeof(Entry));
    table->mask = capacity - 1;
    for_each([&](Key key, const Value& value) {
      std::memcpy(static_cast<void*>(&place(*table, key).value), &value,
                  sizeof value);  // NOLINT(bugprone-sizeof-*)
    });
    table_.store(table, std::memory_order_release);
    return true;
  }

  std::atomic<Table*> table_{nullptr};
  std::atomic<std::size_t> size_{0};
};

}  // namespace memstat::track
