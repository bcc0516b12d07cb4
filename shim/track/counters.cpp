#include "shim/track/counters.hpp"

#include "shim/libc/libc.hpp"
#include "shim/os/system.hpp"
#include "shim/track/batch_pool.hpp"
#include "shim/track/threads.hpp"

namespace memstat::track {
namespace {

// javac makes 70,000 calls a second, so ordinary work keeps exact peaks.
constexpr std::int64_t kBusyCallsPerSecond = 1'000'000;
constexpr std::int32_t kCallsBetweenReviews = 8192;
constexpr std::int32_t kBatchedCallsBetweenReviews = Batch::kMostUnpostedCalls;

// Threads that are not busy one by one still contend for the counters, and can then never become so.
constexpr std::int64_t kBusyProcessCallsPerSecond = 2 * kBusyCallsPerSecond;
constexpr std::int32_t kCallsInATick = 64;
constexpr std::uint32_t kTicksBetweenReviews = 1024;

// Of the calls by threads that keep no batch.
struct ProcessRate {
  alignas(64) std::atomic<bool> busy;
  alignas(64) std::atomic<std::uint32_t> ticks;
  std::atomic<std::int64_t> last_review_ns;
};
constinit ProcessRate process_rate{};

void tick_for_process() {
  if (os::is_single_threaded() || ++process_rate.ticks % kTicksBetweenReviews != 0) return;
  constexpr std::int64_t kCalls = std::int64_t{kTicksBetweenReviews} * kCallsInATick;
  const std::int64_t now_ns = os::clock_ns();
  set_process_busy(now_ns - process_rate.last_review_ns.exchange(now_ns) <
                   kCalls * kSecondNs / kBusyProcessCallsPerSecond);
}

Batch* borrow_if_process_is_busy(const ThreadState& thread) {
  // A cleaner's frees are told apart by who posts them.
  if (thread.is_cleaner.load(std::memory_order_relaxed)) return nullptr;
  if (thread.calls_until_review % kCallsInATick == 1) tick_for_process();
  return process_rate.busy.load(std::memory_order_relaxed) ? borrow_batch() : nullptr;
}

void count_in(Batch& batch, AccountId account, std::size_t bytes, int count) {
  count > 0 ? batch.add(account, bytes) : batch.subtract(account, bytes);
}

void review_rate(ThreadState& thread) {
  if (const auto introduce = introduce_thread.load(); introduce != nullptr && !thread.is_known) introduce();
  const std::int64_t now_ns = os::clock_ns();
  const std::int64_t calls = thread.batch == nullptr ? kCallsBetweenReviews : kBatchedCallsBetweenReviews;
  const bool busy = now_ns - thread.last_review_ns < calls * kSecondNs / kBusyCallsPerSecond;
  thread.last_review_ns = now_ns;
  // Without a record, nothing would release the batch when the thread ends.
  if (!busy || thread.record == nullptr || thread.is_cleaner || thread.observer != nullptr) {
    stop_batching();
  } else if (thread.batch == nullptr) {
    thread.batch = acquire_batch();
  } else {
    thread.batch->post_all();
  }
  thread.calls_until_review = thread.batch == nullptr ? kCallsBetweenReviews : kBatchedCallsBetweenReviews;
}

void add(Amount& sum, Amount change) {
  sum.bytes += change.bytes;
  sum.count += change.count;
}

void raise(Amount& peak, Amount candidate) {
  if (candidate.bytes > peak.bytes) peak = candidate;
}

void raise_by_batch(Reading& reading, const Gauge& gauge, const Delta& delta) {
  if (delta.high().bytes <= 0) return;
  Amount top = gauge.current();
  add(top, delta.high());
  raise(reading.peak, top);
}

void add_batch(Readings& readings, const Batch& batch) {
  for (const Batch::Slot& slot : batch.slots()) {
    const AccountId account = slot.account;
    if (account == 0 || account >= readings.accounts.size()) continue;
    add(readings.accounts[account], slot.delta.change());
    const SiteId site = ledger.accounts[account].key.site;
    raise_by_batch(readings.sites[site], ledger.sites[site].malloc, slot.delta);
  }
  for (std::size_t id = 0; id < readings.categories.size(); ++id) {
    raise_by_batch(readings.categories[id], ledger.categories[id].malloc, batch.categories()[id]);
  }
  raise_by_batch(readings.total, ledger.total_malloc, batch.total());
}

void settle_peak(Reading& reading, const Gauge& gauge) {
  Amount peak = gauge.peak();
  raise(peak, reading.peak);
  raise(peak, reading.current);
  // Another thread can have freed blocks whose allocation a batch still held back.
  if (peak.bytes > 0) peak.count = std::max<std::int64_t>(peak.count, 1);
  reading.peak = peak;
}

}  // namespace

void count_unbatched(AccountId account, std::size_t bytes, int count) {
  charge_everywhere(account, {static_cast<std::int64_t>(bytes) * count, count});
}

void count_slowly(AccountId account, std::size_t bytes, int count) {
  ThreadState& thread = this_thread;
  if (--thread.calls_until_review <= 0) review_rate(thread);
  if (thread.batch != nullptr) return count_in(*thread.batch, account, bytes, count);
  if (Batch* borrowed = borrow_if_process_is_busy(thread)) {
    count_in(*borrowed, account, bytes, count);
    borrowed->post_all_now_and_then();
    borrowed->drop();
  } else {
    count_unbatched(account, bytes, count);
  }
  if (thread.observer != nullptr) thread.observer(account, bytes, count);
}

void set_process_busy(bool busy) {
  if (process_rate.busy.exchange(busy) && !busy) post_borrowable_batches();
}

void stop_batching() {
  Batch* batch = this_thread.batch;
  this_thread.batch = nullptr;
  if (batch != nullptr) batch->release();
}

void observe_this_thread(BlockObserver observer) {
  stop_batching();
  this_thread.observer = observer;
}

Readings read_counters() {
  // In this order, so that each account's site, and each site's category, is in range.
  Readings readings;
  readings.accounts.resize(ledger.account_count);
  readings.sites.resize(ledger.site_count);
  readings.categories.resize(category_names.size());

  for (std::size_t id = 0; id < readings.accounts.size(); ++id) {
    readings.accounts[id] = {ledger.accounts[id].bytes, ledger.accounts[id].count};
  }
  for (const std::atomic<Batch*>& batch : all_batches()) {
    add_batch(readings, *batch);
  }
  for (AccountId id = 0; id < readings.accounts.size(); ++id) {
    // A thread that posts during the reading can be seen half way.
    Amount& amount = readings.accounts[id];
    amount = {std::max<std::int64_t>(amount.bytes, 0), std::max<std::int64_t>(amount.count, 0)};
    add(readings.sites[ledger.accounts[id].key.site].current, amount);
    add(readings.categories[category_of(id)].current, amount);
    add(readings.total.current, amount);
  }

  for (std::size_t id = 0; id < readings.sites.size(); ++id) {
    settle_peak(readings.sites[id], ledger.sites[id].malloc);
  }
  for (std::size_t id = 0; id < readings.categories.size(); ++id) {
    settle_peak(readings.categories[id], ledger.categories[id].malloc);
  }
  settle_peak(readings.total, ledger.total_malloc);

  // Each batch hides at most kBatchBytes, and the one that posts can overstate its high by as much again.
  const auto batches = static_cast<std::int64_t>(all_batches().size());
  if (batches != 0 && !os::is_single_threaded()) readings.peak_error_bytes = (batches + 1) * kBatchBytes;
  return readings;
}

}  // namespace memstat::track
