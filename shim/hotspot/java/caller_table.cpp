#include "shim/hotspot/java/caller_table.hpp"

#include "report/usage.hpp"
#include "shim/track/batch_pool.hpp"
#include "shim/track/mappings.hpp"

namespace memstat::hotspot::java {

void CallerTable::cache(std::uint64_t hash, CallerId id) {
  cache_[hash / kMostIds % cache_.size()].store(hash - hash % kMostIds + id, std::memory_order_release);
}

const CallerKey* CallerTable::key_of(CallerId id) const {
  return records_[id].key == nullptr ? nullptr : records_[id].key->items<CallerKey>().data();
}

CallerId CallerTable::take_id(track::AccountId site_account) {
  if (CallerId* first = first_free_.find({site_account + 1, 0}); first != nullptr && *first != 0) {
    return std::exchange(*first, records_[*first].next_free);
  }
  const CallerId id = end();
  if (id == kMostIds) return 0;
  if (site_account != 0) {
    track::AccountKey key = track::ledger.accounts[site_account].key;
    key.java_stack = id;
    if ((records_[id].account = track::account_for(key)) == track::kOverflowAccount) return 0;
  }
  ++used_;
  return id;
}

CallerId CallerTable::find_or_add(const CallerKey& key, std::size_t limit) {
  Interned* kept = key.stack == nullptr ? nullptr : texts_.keep_items<CallerKey>({&key, 1});
  if (kept == nullptr) return 0;
  if (kept->value == 0) {
    ++requests_since_drop_;
    if (size_ >= limit || (kept->value = take_id(key.site_account)) == 0) {
      has_refused_ = true;
      return 0;
    }
    records_[kept->value].key = kept;
    ++size_;
  }
  records_[kept->value].is_recent = true;
  return kept->value;
}

void CallerTable::drop_dead_now_and_then(std::int64_t now_ns) {
  constexpr std::size_t kFewestRequests = 1024;
  const bool has_grown = requests_since_drop_ >= std::max(kFewestRequests, size_ / 4);
  if (!has_grown && !(has_refused_ && now_ns - last_drop_ns_ >= kSecondNs)) return;
  drop_dead();
  requests_since_drop_ = 0;
  last_drop_ns_ = now_ns;
  has_refused_ = false;
}

void CallerTable::spare_unposted_and_mapped() {
  for (const std::atomic<track::Batch*>& batch : track::all_batches()) {
    for (const track::Batch::Slot& slot : batch.load()->slots()) {
      records_[track::ledger.accounts[slot.account].key.java_stack].is_recent = true;
    }
  }
  track::Mappings().ranges().for_each_within(0, ~os::Address{0}, [&](const track::Range& range) {
    records_[range.owner.java_stack].is_recent = true;
  });
}

void CallerTable::drop_dead() {
  // Whoever is in the cache has thus been looked up since the last drop.
  for (std::atomic<std::uint64_t>& entry : cache_) {
    entry.store(0, std::memory_order_relaxed);
  }
  spare_unposted_and_mapped();
  for (CallerId id = kFirstId; id < end(); ++id) {
    Record& record = records_[id];
    const CallerKey* key = key_of(id);
    if (key == nullptr) continue;
    const bool is_live = std::exchange(record.is_recent, false) ||
                         (record.account != 0 && track::ledger.accounts[record.account].count != 0);
    if (CallerId* first = is_live ? nullptr : first_free_.find_or_add({key->site_account + 1, 0})) {
      record.next_free = static_cast<std::uint16_t>(std::exchange(*first, id));
      record.key = nullptr;
      --size_;
      continue;
    }
    record.key->is_marked = key->stack->is_marked = true;
    for (Interned* frame : key->stack->items<Interned*>()) {
      frame->is_marked = true;
    }
  }
  texts_.sweep();
}

}  // namespace memstat::hotspot::java
