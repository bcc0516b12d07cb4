// The compact tables of a heap walk.
#pragma once

#include <bit>
#include <cstdint>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include "shim/os/own_memory.hpp"

namespace memstat::hotspot::heap {

// From a number that is not 0 to a value. It is looked in for each reference, and takes no allocation an
// entry.
template <typename Value>
class FlatMap {
 public:
  std::size_t size() const { return size_; }

  // Good until the next insert.
  const Value* find(std::uint64_t key) const {
    const Slot& slot = slots_[place_of(key)];
    return slot.key == 0 ? nullptr : &slot.value;
  }

  // The key must be new.
  Value insert(std::uint64_t key, Value value) {
    if (++size_ > slots_.size() / 2) {
      for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (slot.key != 0) slots_[place_of(slot.key)] = slot;
      }
    }
    slots_[place_of(key)] = {key, value};
    return value;
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    Value value{};
  };

  std::size_t place_of(std::uint64_t key) const {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    std::size_t place = key * kGoldenRatio >> (std::countl_zero(slots_.size()) + 1);
    while (slots_[place].key != key && slots_[place].key != 0) {
      place = (place + 1) & (slots_.size() - 1);
    }
    return place;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::size_t size_ = 0;
};

// A bit for each place where an object can start, in pages that exist only where one is set.
class ObjectSet {
 public:
  // Objects must lie 2 to the power of `spacing_bits` apart. Only the default gives exact addresses back.
  explicit ObjectSet(int spacing_bits = 3) : spacing_bits_(spacing_bits) {}
  ObjectSet(const ObjectSet&) = delete;
  ObjectSet& operator=(const ObjectSet&) = delete;
  ~ObjectSet() {
    for (const Span& span : spans_) {
      os::unmap_pages(span.words, span_words() * sizeof(std::uint64_t));
    }
  }

  bool contains(os::Address object) const {
    std::uint64_t* const* words = by_key_.find(key_of(object));
    return words != nullptr && ((*words)[bit_of(object) / 64] >> bit_of(object) % 64 & 1) != 0;
  }

  // False where it was there already.
  bool insert(os::Address object) {
    std::uint64_t* const* found = by_key_.find(key_of(object));
    std::uint64_t& word = (found != nullptr ? *found : add_span(object))[bit_of(object) / 64];
    const std::uint64_t bit = std::uint64_t{1} << bit_of(object) % 64;
    if ((word & bit) != 0) return false;
    word |= bit;
    return is_filled_ = true;
  }

  // Removes each object and calls visit with it, which may insert more, until there is none.
  template <typename Visit>
  void drain(Visit visit) {
    while (std::exchange(is_filled_, false)) {
      for (const Span& span : std::vector(spans_)) {
        for (std::size_t index = 0; index < span_words(); ++index) {
          while (const std::uint64_t word = span.words[index]) {
            span.words[index] = word & (word - 1);
            visit(span.start + ((index * 64 + std::countr_zero(word)) << spacing_bits_));
          }
        }
      }
    }
  }

 private:
  static constexpr os::Address kSpanBytes = os::Address{1} << 27;

  struct Span {
    os::Address start;
    std::uint64_t* words;
  };

  static std::uint64_t key_of(os::Address object) { return object / kSpanBytes + 1; }
  std::size_t bit_of(os::Address object) const { return object % kSpanBytes >> spacing_bits_; }
  std::size_t span_words() const { return (kSpanBytes >> spacing_bits_) / 64; }

  std::uint64_t* add_span(os::Address object) {
    Span& span = spans_.emplace_back(Span{object - object % kSpanBytes, nullptr});
    span.words = static_cast<std::uint64_t*>(os::map_pages(span_words() * sizeof(std::uint64_t)));
    if (span.words != nullptr) return by_key_.insert(key_of(object), span.words);
    spans_.pop_back();
    throw std::bad_alloc();
  }

  int spacing_bits_;
  bool is_filled_ = false;
  std::vector<Span> spans_;
  FlatMap<std::uint64_t*> by_key_;
};

}  // namespace memstat::hotspot::heap
