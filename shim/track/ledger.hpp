// Who memory is charged to. A block belongs to an account, an account to a site, and a site to a category.
// Records are never removed or moved. Any thread may call these, from a hook too.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "report/category_names.hpp"
#include "shim/arch/unwind_rule.hpp"
#include "shim/elf/module.hpp"
#include "shim/track/chunked_array.hpp"
#include "shim/track/gauge.hpp"
#include "shim/track/name_table.hpp"

namespace memstat::track {

using CategoryId = std::uint8_t;
using PoolId = std::uint8_t;
using SiteId = std::uint32_t;
using AccountId = std::uint32_t;

inline constexpr int kAccountBits = 18;
inline constexpr std::size_t kMaxAccounts = std::size_t{1} << kAccountBits;
inline constexpr std::size_t kMaxSites = kMaxAccounts / 2;

enum : CategoryId { kUnknown, kZlib, kMappedFiles, kProgram, kMemstat, kUnsplitJvm };
inline constinit NameTable category_names{category::kUnknown, category::kZlib,    category::kMappedFiles,
                                          category::kProgram, category::kMemstat, category::kJvm};

// kUnknown where there are too many.
CategoryId category_named(std::string_view name);

// Reserved and committed bytes. Only the second has a peak worth knowing.
struct SpaceGauge {
  std::atomic<std::int64_t> reserved_bytes{0};
  Gauge committed;
};

struct alignas(64) CategoryRecord {
  Gauge malloc;
  SpaceGauge mmap;
  std::atomic<std::int64_t> malloc_peak_time_ns{0};
  std::atomic<std::int64_t> mmap_peak_time_ns{0};
  std::atomic<std::int64_t> freed_after_gc_bytes{0};
};

// A return address. Those in generated code share one record, which has no module.
struct FrameRecord {
  os::Address address = 0;
  os::Module* module = nullptr;
  // Before relocation.
  os::Address module_offset = 0;
  // Empty until classify::rule_of has looked.
  std::optional<os::UnwindRule> rule;
  // Mangled, and empty where there is no symbol. Null until classify::function_of has looked.
  const char* function = nullptr;
  std::uint32_t function_offset = 0;
};

struct SiteRecord {
  // Innermost first.
  std::span<FrameRecord* const> frames;
  std::atomic<CategoryId> category;
  bool is_mapping;
  Gauge malloc;
  SpaceGauge mmap;
};

// HotSpot's memory tag plus one.
using TagCode = std::uint8_t;
inline constexpr TagCode kNoTag = 0;

// What sets a site's blocks apart from each other.
struct AccountKey {
  SiteId site = 0;
  PoolId pool = 0;
  TagCode hotspot_tag = kNoTag;
  // What the JVM's own NMT adds to each request. The block's recorded size leaves it out.
  std::uint8_t overhead_bytes = 0;
  // 0: none.
  std::uint32_t java_stack = 0;
};

struct alignas(32) AccountRecord {
  AccountKey key;
  std::atomic<std::int64_t> bytes;
  std::atomic<std::int64_t> count;
};

// Where memory goes, under Unknown, once the tables are full. 0 is no site and no account.
inline constexpr SiteId kOverflowSite = 1;
inline constexpr SiteId kOverflowMappingSite = 2;
inline constexpr AccountId kOverflowAccount = 1;

struct Ledger {
  ChunkedArray<AccountRecord, kMaxAccounts> accounts;
  ChunkedArray<SiteRecord, kMaxSites> sites;
  std::array<CategoryRecord, NameTable::kCapacity> categories;
  alignas(64) Gauge total_malloc;
  alignas(64) std::atomic<std::uint32_t> account_count;
  std::atomic<std::uint32_t> site_count;
};

// Zero until open_ledger, so that it takes no room in the file and a page only when used.
[[gnu::visibility("hidden")]] extern Ledger ledger;

void open_ledger();

SiteId site_for(std::span<FrameRecord* const> frames, CategoryId category, bool is_mapping);
AccountId account_for(const AccountKey& key);

inline CategoryId category_of(AccountId account) {
  return ledger.sites[ledger.accounts[account].key.site].category.load(std::memory_order_relaxed);
}

// `high` is as for Gauge::add.
void charge_account(AccountId account, Amount change, Amount high);
void charge_category(CategoryId category, Amount change, Amount high);
// The account, its site, its category and the total.
void charge_everywhere(AccountId account, Amount change);
void charge_space(SiteId site, std::int64_t reserved_bytes, std::int64_t committed_bytes);

// Lowers every peak to the present figure.
void forget_peaks();

// Moves a site's memory to another category. Only while no thread has a batch.
void recategorise(SiteId site, CategoryId category);

}  // namespace memstat::track
