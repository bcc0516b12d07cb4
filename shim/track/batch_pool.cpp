#include "shim/track/batch_pool.hpp"

#include <sched.h>

#include <algorithm>

namespace memstat::track {
namespace {

using Place = std::atomic<Batch*>;

constexpr std::size_t kMostKeptBatches = 128;
constexpr std::size_t kCpus = 256;
// A thread can lose its CPU while it has borrowed one.
constexpr std::size_t kBatchesForEachCpu = 8;

constinit std::array<Place, kMostKeptBatches> to_keep{};
constinit std::array<std::array<Place, kBatchesForEachCpu>, kCpus> to_borrow{};
constinit std::array<Place, kMostKeptBatches + kCpus * kBatchesForEachCpu> batches{};
constinit std::atomic<std::size_t> batch_count{0};
// Or each call of a busy process would ask the kernel again.
constinit std::atomic<bool> out_of_memory{false};

[[gnu::cold]] Batch* add_batch(std::span<Place> places) {
  if (out_of_memory) return nullptr;
  const os::Guard guard(os::Lock::batches);
  const auto place = std::ranges::find_if(places, [](const Place& each) { return each == nullptr; });
  if (place == places.end() || batch_count == batches.size()) return nullptr;
  auto* batch = os::make_permanent<Batch>();
  out_of_memory = batch == nullptr;
  if (batch == nullptr) return nullptr;
  batches[batch_count] = batch;
  ++batch_count;
  return *place = batch;
}

Batch* hold_any(std::span<Place> places) {
  for (const Place& place : places) {
    Batch* batch = place.load(std::memory_order_acquire);
    if (batch == nullptr) return add_batch(places);
    if (batch->try_hold()) return batch;
  }
  return nullptr;
}

}  // namespace

Batch* acquire_batch() {
  return hold_any(to_keep);
}

Batch* borrow_batch() {
  return hold_any(to_borrow[static_cast<unsigned>(sched_getcpu()) % kCpus]);
}

void post_borrowable_batches() {
  for (const auto& places : to_borrow) {
    for (Batch* batch : places) {
      if (batch != nullptr && batch->try_hold()) batch->release();
    }
  }
}

std::span<const std::atomic<Batch*>> all_batches() {
  return {batches.data(), batch_count};
}

}  // namespace memstat::track
