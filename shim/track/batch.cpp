#include "shim/track/batch.hpp"

namespace memstat::track {
namespace {

constinit os::Lock lock;
constinit std::array<std::atomic<Batch*>, 512> batches{};
constinit std::atomic<std::size_t> batch_count{0};

}  // namespace

void Batch::post_account(Slot& slot) {
  slot.delta.post([&](Amount change, Amount high) { charge_account(slot.account, change, high); });
}

void Batch::post_category(Delta& delta) {
  const auto category = static_cast<CategoryId>(&delta - categories_.data());
  delta.post([&](Amount change, Amount high) { charge_category(category, change, high); });
}

void Batch::post_total() {
  total_.post([](Amount change, Amount high) { ledger.total_malloc.add(change, high); });
}

void Batch::reassign(Slot& slot, AccountId account) {
  post_account(slot);
  slot.account.store(account, std::memory_order_relaxed);
  slot.category = &categories_[category_of(account)];
}

void Batch::post_all() {
  for (Slot& slot : slots_) {
    post_account(slot);
  }
  for (std::size_t category = 0; category < category_names.size(); ++category) {
    post_category(categories_[category]);
  }
  post_total();
}

Batch* Batch::acquire() {
  for (const std::atomic<Batch*>& each : all_batches()) {
    Batch* batch = each;
    if (!batch->in_use_ && !batch->in_use_.exchange(true)) return batch;
  }
  const os::Guard guard(lock);
  Batch* batch = batch_count == batches.size() ? nullptr : os::make_permanent<Batch>();
  if (batch == nullptr) return nullptr;
  batch->in_use_ = true;
  batches[batch_count] = batch;
  ++batch_count;
  return batch;
}

void Batch::release() {
  post_all();
  // A slot remembers its account's category, which can change while nobody batches.
  for (Slot& slot : slots_) {
    slot.account.store(0, std::memory_order_relaxed);
  }
  in_use_ = false;
}

std::span<const std::atomic<Batch*>> all_batches() {
  return {batches.data(), batch_count};
}

}  // namespace memstat::track
