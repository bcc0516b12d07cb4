#include "shim/track/ledger.hpp"

#include <algorithm>
#include <bit>

#include "shim/os/system.hpp"
#include "shim/track/key_table.hpp"
#include "shim/track/losses.hpp"
#include "shim/track/thread_state.hpp"

namespace memstat::track {
namespace {

constinit KeyTable<SiteId, 2 * kMaxSites> sites_by_hash;
constinit KeyTable<AccountId, 2 * kMaxAccounts> accounts_by_key;

std::uint64_t hash_of(std::span<FrameRecord* const> frames, CategoryId category, bool is_mapping) {
  std::uint64_t hash = category * 2U + (is_mapping ? 1U : 0U);
  for (const FrameRecord* frame : frames) {
    hash = std::rotl(hash * 0x9e3779b97f4a7c15, 29) ^ os::address_of(frame);
  }
  return hash | std::uint64_t{1} << 63;
}

SiteId add_site(std::span<FrameRecord* const> frames, CategoryId category, bool is_mapping) {
  if (!ledger.sites.reserve(ledger.site_count)) return 0;
  auto* copy = static_cast<FrameRecord**>(os::allocate_permanently(frames.size_bytes() + 1));
  if (copy == nullptr) return 0;
  std::ranges::copy(frames, copy);
  SiteRecord& site = ledger.sites[ledger.site_count];
  site.frames = {copy, frames.size()};
  site.category = category;
  site.is_mapping = is_mapping;
  return ledger.site_count++;
}

std::int64_t coarse_uptime_ns() {
  return std::max<std::int64_t>(0, os::clock_ns(CLOCK_MONOTONIC_COARSE) - os::start_ns);
}

void note_if_cleaned(CategoryRecord& category, std::int64_t change_bytes) {
  if (this_thread.is_cleaner.load(std::memory_order_relaxed) && change_bytes < 0) {
    category.freed_after_gc_bytes -= change_bytes;
  }
}

void charge_category_space(CategoryId id, std::int64_t reserved_bytes, std::int64_t committed_bytes) {
  CategoryRecord& category = ledger.categories[id];
  category.mmap.reserved_bytes += reserved_bytes;
  note_if_cleaned(category, committed_bytes);
  if (category.mmap.committed.add({committed_bytes, 0})) category.mmap_peak_time_ns = coarse_uptime_ns();
}

}  // namespace

constinit Ledger ledger{};

void open_ledger() {
  ledger.sites[kOverflowMappingSite].is_mapping = true;
  ledger.site_count = kOverflowMappingSite + 1;
  ledger.accounts[kOverflowAccount].key = {.site = kOverflowSite};
  ledger.account_count = kOverflowAccount + 1;
}

CategoryId category_named(std::string_view name) {
  const std::optional<CategoryId> id = category_names.find_or_add(name);
  if (!id) note_loss(Loss::too_many_sites);
  return id.value_or(kUnknown);
}

SiteId site_for(std::span<FrameRecord* const> frames, CategoryId category, bool is_mapping) {
  const os::Guard guard(os::Lock::ledger);
  const std::uint64_t hash = hash_of(frames, category, is_mapping);
  for (std::uint32_t collisions = 0;; ++collisions) {
    SiteId* id = sites_by_hash.find_or_add({hash, collisions});
    if (id != nullptr && *id == 0) *id = add_site(frames, category, is_mapping);
    if (id == nullptr || *id == 0) break;
    const SiteRecord& site = ledger.sites[*id];
    if (site.category == category && site.is_mapping == is_mapping &&
        std::ranges::equal(site.frames, frames)) {
      return *id;
    }
  }
  note_loss(ledger.site_count == kMaxSites ? Loss::too_many_sites : Loss::out_of_memory);
  return is_mapping ? kOverflowMappingSite : kOverflowSite;
}

AccountId account_for(const AccountKey& key) {
  if (key.site == kOverflowSite) return kOverflowAccount;
  const os::Guard guard(os::Lock::ledger);
  const std::uint64_t packed = std::uint64_t{key.site} << 24 | unsigned{key.pool} << 16 |
                               unsigned{key.hotspot_tag} << 8 | key.overhead_bytes;
  AccountId* id = accounts_by_key.find_or_add({packed, key.java_stack});
  if (id != nullptr && *id == 0 && ledger.accounts.reserve(ledger.account_count)) {
    ledger.accounts[ledger.account_count].key = key;
    *id = ledger.account_count++;
  }
  if (id != nullptr && *id != 0) return *id;
  note_loss(ledger.account_count == kMaxAccounts ? Loss::too_many_sites : Loss::out_of_memory);
  return kOverflowAccount;
}

void charge_account(AccountId id, Amount change, Amount high) {
  AccountRecord& account = ledger.accounts[id];
  account.bytes.fetch_add(change.bytes, std::memory_order_relaxed);
  account.count.fetch_add(change.count, std::memory_order_relaxed);
  ledger.sites[account.key.site].malloc.add(change, high);
}

void charge_category(CategoryId id, Amount change, Amount high) {
  CategoryRecord& category = ledger.categories[id];
  note_if_cleaned(category, change.bytes);
  if (category.malloc.add(change, high)) {
    category.malloc_peak_time_ns.store(coarse_uptime_ns(), std::memory_order_relaxed);
  }
}

void charge_everywhere(AccountId account, Amount change) {
  charge_account(account, change, change);
  charge_category(category_of(account), change, change);
  ledger.total_malloc.add(change);
}

void forget_peaks() {
  const auto forget = [](auto& record) {
    record.malloc.lower_peak_to_current();
    record.mmap.committed.lower_peak_to_current();
  };
  for (SiteId id = 0; id < ledger.site_count; ++id) {
    forget(ledger.sites[id]);
  }
  std::ranges::for_each(ledger.categories, forget);
  ledger.total_malloc.lower_peak_to_current();
}

void charge_space(SiteId id, std::int64_t reserved_bytes, std::int64_t committed_bytes) {
  SiteRecord& site = ledger.sites[id];
  site.mmap.reserved_bytes += reserved_bytes;
  site.mmap.committed.add({committed_bytes, 0});
  charge_category_space(site.category, reserved_bytes, committed_bytes);
}

void recategorise(SiteId id, CategoryId category) {
  SiteRecord& site = ledger.sites[id];
  const CategoryId old = site.category.exchange(category);
  const Amount blocks = site.malloc.current();
  const std::int64_t committed_bytes = site.mmap.committed.current().bytes;
  charge_category(old, {-blocks.bytes, -blocks.count}, {});
  charge_category_space(old, -site.mmap.reserved_bytes, -committed_bytes);
  ledger.categories[old].malloc.lower_peak_to_current();
  ledger.categories[old].mmap.committed.lower_peak_to_current();
  charge_category(category, blocks, blocks);
  charge_category_space(category, site.mmap.reserved_bytes, committed_bytes);
}

}  // namespace memstat::track
