#include "shim/snapshot/thread_pools.hpp"

#include <algorithm>

#include "shim/snapshot/stacks.hpp"

namespace memstat::dump {
namespace {

void add_blocks(ThreadPool& pool, std::string_view category, track::Amount live) {
  pool.malloc_bytes += live.bytes;
  pool.malloc_count += live.count;
  const auto found = std::ranges::find(pool.categories, category, &CategoryBytes::name);
  if (found == pool.categories.end()) {
    pool.categories.push_back({std::string(category), live.bytes});
  } else {
    found->bytes += live.bytes;
  }
}

}  // namespace

std::vector<ThreadPool> list_thread_pools(const track::Readings& readings) {
  std::vector<ThreadPool> pools(track::NameTable::kCapacity);
  os::ResidentPages pages;
  pages.count_shared_pages();
  for (const Stack& stack : measure_stacks(pages)) {
    ThreadPool& pool = pools[stack.pool];
    ++pool.threads;
    pool.stack_reserved_bytes += stack.reserved_bytes;
    pool.stack_resident_bytes += stack.resident_bytes;
  }
  for (track::AccountId id = 0; id < readings.accounts.size(); ++id) {
    if (readings.accounts[id].count == 0) continue;
    add_blocks(pools[track::ledger.accounts[id].key.pool], track::category_names[track::category_of(id)],
               readings.accounts[id]);
  }

  for (std::size_t id = 0; id < track::pool_names.size(); ++id) {
    pools[id].name = track::pool_names[id];
    std::ranges::stable_sort(pools[id].categories, std::greater(), &CategoryBytes::bytes);
  }
  std::erase_if(pools, [](const ThreadPool& pool) { return pool.threads == 0 && pool.malloc_count == 0; });
  std::ranges::stable_sort(pools, std::greater(), [](const ThreadPool& pool) {
    return pool.stack_resident_bytes + pool.malloc_bytes;
  });
  return pools;
}

}  // namespace memstat::dump
