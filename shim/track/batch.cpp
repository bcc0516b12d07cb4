#include "shim/track/batch.hpp"

namespace memstat::track {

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

void Batch::release() {
  post_all();
  // A slot remembers its account's category, which can change while nobody batches.
  for (Slot& slot : slots_) {
    slot.account.store(0, std::memory_order_relaxed);
  }
  drop();
}

}  // namespace memstat::track
