#include "shim/hotspot/java/callers.hpp"

#include <map>

#include "shim/classify/attribution.hpp"
#include "shim/classify/frames.hpp"
#include "shim/hotspot/java/agent.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/tags.hpp"
#include "shim/os/system.hpp"
#include "shim/track/mappings.hpp"
#include "shim/track/threads.hpp"

namespace memstat::hotspot::java {
namespace {

// Call sites keep most of the ledger, so that every block still finds its category.
constexpr std::size_t kMaxOwnAccounts = track::kMaxAccounts / 4;
constexpr std::size_t kMaxListedCallers = 1000;

enum class Interest : std::uint8_t { unknown, none, stack, stack_and_connection };

constinit std::array<std::atomic<Interest>, track::kMaxSites> interests{};
constinit track::KeyTable<std::atomic<track::AccountId>, kMaxOwnAccounts> accounts;
constinit std::atomic<bool> has_sampled{false};

// What HotSpot allocates for itself is of no Java caller's choosing, and would fill the tables.
bool serves_java_code(std::string_view function) {
  return os::contains(function, "Unsafe_AllocateMemory") ||
         os::contains(function, "Unsafe_ReallocateMemory") ||
         os::starts_with_any(function,
                             {"JVM_StartThread", "_ZN6Thread8allocate", "_ZN20ClassLoaderDataGraph"});
}

// JNI methods that allocate before they do anything else. Nearly every program calls one before its main.
bool may_call_jni(std::string_view function) {
  return function.starts_with("Java_java_lang_ClassLoader_defineClass") ||
         function == "Java_java_util_zip_Inflater_init" || function == "Java_java_util_zip_Deflater_init";
}

Interest interest_in(track::FrameRecord& frame, track::TagCode tag) {
  // JDK 25's Unsafe leaves no frame, and only its tag tells.
  if (frame.module == nullptr || tag_name(tag) == category::kOther) return Interest::stack;
  const os::Guard guard(os::Lock::classifier);
  const std::string_view function = classify::function_of(frame);
  const std::string_view library = frame.module->file_name;
  if (may_call_jni(function)) return Interest::stack_and_connection;
  if (library == "libjvm.so") return serves_java_code(function) ? Interest::stack : Interest::none;
  // The loader is ruled out by java_thread. The others' blocks last for one call, from countless stacks.
  return os::starts_with_any(library, {"ld-", "libjava.so", "libjimage.so", "libverify.so"})
             ? Interest::none
             : Interest::stack;
}

bool wants_stack(const track::AccountKey& key) {
  const track::SiteId site = key.site;
  const std::span<track::FrameRecord* const> frames = track::ledger.sites[site].frames;
  if (frames.empty()) return false;
  if (interests[site] == Interest::unknown) interests[site] = interest_in(*frames.front(), key.hotspot_tag);
  if (interests[site] != Interest::stack_and_connection) return interests[site] == Interest::stack;
  connect_to_jvm();
  return frames.front()->module->file_name != "libjava.so";
}

// A token bucket for each thread. Large blocks cost less of it, and may draw on a reserve.
bool take_turn(std::size_t bytes) {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local std::int64_t paid_until_ns = 0;
  const bool is_large = bytes >= 4096;
  const std::int64_t now_ns = os::clock_ns(CLOCK_MONOTONIC_COARSE);
  if (paid_until_ns - now_ns > (is_large ? 6 : 5) * kSecondNs) {
    if (!has_sampled) has_sampled = true;
    return false;
  }
  paid_until_ns = std::max(paid_until_ns, now_ns) + kSecondNs / (is_large ? 50'000 : 10'000);
  return true;
}

track::AccountId account_with(track::AccountId plain, StackId stack) {
  const std::atomic<track::AccountId>* known = accounts.find({plain, stack});
  if (known != nullptr && *known != 0) return *known;
  if (accounts.is_full()) return plain;
  const os::Guard guard(os::Lock::java_accounts);
  std::atomic<track::AccountId>* added = accounts.find_or_add({plain, stack});
  if (added == nullptr) return plain;
  track::AccountKey key = track::ledger.accounts[plain].key;
  key.java_stack = stack;
  const track::AccountId account = track::account_for(key);
  return *added = account == track::kOverflowAccount ? plain : account;
}

struct CallerKey {
  StackId stack;
  track::CategoryId category;
  // A mapping has none.
  std::optional<track::PoolId> pool;
  auto operator<=>(const CallerKey&) const = default;
};

std::map<CallerKey, track::Amount> sum_by_caller(const track::Readings& readings) {
  std::map<CallerKey, track::Amount> sums;
  const auto add = [&](const CallerKey& key, track::Amount amount) {
    sums[key].bytes += amount.bytes;
    sums[key].count += amount.count;
  };
  for (track::AccountId id = 0; id < readings.accounts.size(); ++id) {
    const track::AccountKey& key = track::ledger.accounts[id].key;
    if (key.java_stack == 0 || readings.accounts[id].count == 0) continue;
    add({key.java_stack, track::category_of(id), key.pool}, readings.accounts[id]);
  }
  for (const track::Range& range : track::copy_ranges()) {
    if (range.owner.java_stack == 0 || !range.committed) continue;
    add({range.owner.java_stack, track::ledger.sites[range.owner.site].category},
        {static_cast<Bytes>(range.end - range.start), 1});
  }
  return sums;
}

void add_notes(Snapshot& snapshot, std::size_t callers) {
  const auto note = [&](std::string reason) {
    snapshot.notes.push_back({feature::kJavaStacks, std::move(reason)});
  };
  if (const char* failure = connection_failure()) {
    note(failure);
  } else if (method_reader() == nullptr) {
    note("none are recorded until a JVM defines a class from a file, or opens a zlib stream");
  }
  if (has_sampled) note(reason::kStacksAreLowerBounds);
  if (has_dropped_stacks() || accounts.is_full())
    note("there is no room for more, so new ones are not recorded");
  if (callers > kMaxListedCallers) {
    note("only the largest " + std::to_string(kMaxListedCallers) + " of " + std::to_string(callers) +
         " are listed");
  }
}

}  // namespace

constinit bool names_callers = false;

void start_naming_callers() {
  classify::always_walk();
  names_callers = true;
}

track::AccountId with_java_stack(track::AccountId account, std::size_t bytes) {
  if (!wants_stack(track::ledger.accounts[account].key)) return account;
  void* thread = java_thread();
  const StackId stack = thread != nullptr && take_turn(bytes) ? current_stack(thread) : 0;
  return stack == 0 ? account : account_with(account, stack);
}

StackId stack_of_mapping(os::Address return_address) {
  const LibJvm* jvm = libjvm();
  if (jvm == nullptr || jvm->module->placement.contains(return_address)) return 0;
  void* thread = java_thread();
  return thread != nullptr && take_turn(os::page_bytes()) ? current_stack(thread) : 0;
}

void add_callers(Snapshot& snapshot, const track::Readings& readings) {
  if (!names_callers) return;
  const std::map<CallerKey, track::Amount> sums = sum_by_caller(readings);
  std::vector<std::pair<CallerKey, track::Amount>> ranked(sums.begin(), sums.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second.bytes; });
  ranked.resize(std::min(ranked.size(), kMaxListedCallers));
  for (const auto& [key, amount] : ranked) {
    const std::span<const char* const> frames = frames_of(key.stack);
    snapshot.java_callers.push_back({.category = std::string(track::category_names[key.category]),
                                     .frames = {frames.begin(), frames.end()},
                                     .thread_pool = std::string(key.pool ? track::pool_names[*key.pool] : ""),
                                     .bytes = amount.bytes,
                                     .count = amount.count});
  }
  add_notes(snapshot, sums.size());
}

}  // namespace memstat::hotspot::java
