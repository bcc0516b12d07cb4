// The tracking core against simple models, with fixed seeds. Catch's macros stay on the first thread.
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include "shim/os/private_heap.hpp"
#include "shim/track/batch_pool.hpp"
#include "shim/track/blocks.hpp"
#include "shim/track/key_table.hpp"
#include "shim/track/mappings.hpp"
#include "shim/track/threads.hpp"
#include "tests/support/catch.hpp"

namespace memstat::track {
namespace {

using os::Address;
using os::page_bytes;
using Random = std::mt19937_64;

constexpr unsigned kThreads = 4;

// Runs work(0) to work(kThreads - 1) at once, and `meanwhile` again and again on the calling thread.
void run_together(const std::function<void(unsigned)>& work, const std::function<void()>& meanwhile) {
  std::atomic<unsigned> running = kThreads;
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (unsigned index = 0; index < kThreads; ++index) {
    threads.emplace_back([&, index] { work(index), --running; });
  }
  do {
    meanwhile();
    std::this_thread::yield();
  } while (running != 0);
}

// Each in a category of its own, so that no case sees another's figures.
SiteId new_site(bool is_mapping) {
  if (ledger.site_count == 0) open_ledger();
  return site_for({}, category_named("Test " + std::to_string(ledger.site_count)), is_mapping);
}

// Blocks packed as closely as an allocator may, across the end of a leaf. The addresses are never used.
std::vector<std::pair<Address, Block>> lay_out_blocks(Random& random, std::size_t count, bool tiny) {
  std::vector<std::pair<Address, Block>> blocks;
  Address address = (Address{1} << 40) - count * 100;
  while (blocks.size() < count) {
    const std::size_t limits[] = {9, 40, 1030, 1030, 9000};
    const std::size_t bytes = random() % 4 == 0 ? 1023 + random() % 2 : random() % limits[random() % 5];
    blocks.emplace_back(address, Block{static_cast<AccountId>(1 + random() % (kMaxAccounts - 1)), bytes});
    address +=
        tiny ? std::max<std::size_t>(8, (bytes + 7) & ~7U) : std::max<std::size_t>(32, (bytes + 23) & ~15U);
  }
  blocks.back().second.bytes = BlockMap::kMaxBytes;
  return blocks;
}

void hold_against_a_map(BlockMap& map, bool tiny) {
  Random random(1);
  const auto blocks = lay_out_blocks(random, 4000, tiny);
  std::map<Address, Block> model;
  for (int step = 0; step < 30000; ++step) {
    const auto& [address, block] = blocks[random() % blocks.size()];
    const bool is_live = model.contains(address);
    Block stale;
    if (is_live && random() % 8 != 0) {
      REQUIRE(map.take(address) == model.extract(address).mapped());
    } else {
      REQUIRE(map.insert(address, block, stale));
      REQUIRE(stale == (is_live ? block : Block{}));
      model[address] = block;
    }
    if (step % 3000 != 0) continue;
    map.trim();
    std::map<Address, Block> listed;
    map.for_each([&](Address at, Block found) { listed[at] = found; });
    REQUIRE((listed == model));
  }
  for (const auto& [address, block] : model) {
    REQUIRE(map.take(address) == block);
  }
  CHECK(map.written_bytes() > 0);
  map.trim();
  CHECK(map.written_bytes() == 0);
}

// What Mappings should hold, a page at a time.
struct Page {
  SiteId site = 0;
  bool committed = false;
  bool operator==(const Page&) const = default;
};
using Pages = std::array<Page, 96>;

Address address_of_page(std::size_t index) {
  return (Address{1} << 41) + index * page_bytes();
}

void change_at_random(Random& random, SiteId site, Pages& pages) {
  const std::size_t count = 1 + random() % 16;
  const std::size_t first = random() % (pages.size() - count);
  const Address start = address_of_page(first);
  const Address end = address_of_page(first + count);
  const std::span<Page> range(&pages[first], count);
  const bool accessible = random() % 2 == 0;
  const auto call = random() % 5;
  Mappings mappings;
  REQUIRE(mappings.covers(start, end) == (std::ranges::count(range, 0, &Page::site) == 0));
  if (call == 0) {
    mappings.map(start, end, {site}, accessible);
    std::ranges::fill(range, Page{site, accessible});
  } else if (call == 1) {
    mappings.map_fixed(start, end, {site}, accessible);
    std::ranges::for_each(range, [&](Page& page) { page = {page.site == 0 ? site : page.site, accessible}; });
  } else if (call == 2) {
    mappings.protect(start, end, accessible);
    std::ranges::for_each(range, [&](Page& page) { page.committed = page.site != 0 && accessible; });
  } else if (call == 3) {
    mappings.unmap(start, end, present_generation());
    std::ranges::fill(range, Page{});
  } else {
    const std::size_t new_count = 1 + random() % 16;
    const std::size_t target = random() % (pages.size() - new_count);
    const Page moved = range[0];
    mappings.remap(mappings.find(start), {start, end},
                   {address_of_page(target), address_of_page(target + new_count)}, present_generation());
    const bool shrinks = target == first && new_count <= count;
    std::ranges::fill(range.subspan(shrinks ? new_count : 0), Page{});
    if (!shrinks) std::fill_n(&pages[target], new_count, moved);
  }
}

// Makes the thread batch, or not, however slow the sanitizer is.
void force_batching(bool batching) {
  stop_batching();
  this_thread.batch = batching ? acquire_batch() : nullptr;
  this_thread.calls_until_review = 1 << 18;
}

// Allocates and frees at random, and keeps the exact figures.
struct CounterModel {
  AccountId account = account_for({.site = new_site(false)});
  std::vector<std::size_t> live;
  Amount current;
  std::int64_t peak_bytes = 0;

  void step(Random& random) {
    if (live.empty() || random() % 100 < 52) {
      live.push_back(random() % (random() % 50 == 0 ? 200000 : 5000));
      count_allocation(account, live.back());
      current = {current.bytes + static_cast<std::int64_t>(live.back()), current.count + 1};
      peak_bytes = std::max(peak_bytes, current.bytes);
    } else {
      count_free(account, live.back());
      current = {current.bytes - static_cast<std::int64_t>(live.back()), current.count - 1};
      live.pop_back();
    }
  }

  void check(const Readings& readings, std::int64_t peak_error_bytes) const {
    for (const Reading& reading :
         {readings.sites[ledger.accounts[account].key.site], readings.categories[category_of(account)]}) {
      REQUIRE(reading.current == current);
      REQUIRE(std::abs(reading.peak.bytes - peak_bytes) <= peak_error_bytes);
    }
  }
};

}  // namespace

TEST_CASE("the block map agrees with a std::map, and trims to nothing") {
  static BlockMap spaced{};
  static BlockMap packed{};
  packed.expect_tiny_blocks();
  hold_against_a_map(spaced, false);
  hold_against_a_map(packed, true);
}

TEST_CASE("a trim loses no block that another thread is adding") {
  static BlockMap map{};
  std::atomic<int> lost = 0;
  std::atomic<int> trims = 0;
  run_together(
      [&](unsigned thread) {
        Random random(thread);
        for (int step = 0; step < 20000 || trims < 100; ++step) {
          // Few blocks on many pages, so that most pages are blank when a block arrives.
          const Address address = (Address{1} << 40) + random() % 64 * 32768 + Address{thread} * 32;
          const Block block{1 + thread, random() % 32};
          Block stale;
          map.insert(address, block, stale);
          if (step % 64 == 0) std::this_thread::yield();
          if (stale != Block{} || map.take(address) != block) ++lost;
        }
      },
      [&] { map.trim(), ++trims; });
  CHECK(lost == 0);
}

TEST_CASE("mappings and their counters agree with a model of pages") {
  Random random(2);
  const std::array sites = {new_site(true), new_site(true), new_site(true)};
  Pages model{};
  for (int step = 0; step < 3000; ++step) {
    change_at_random(random, sites[random() % sites.size()], model);
    Pages listed{};
    Range previous;
    for (const Range& range : copy_ranges()) {
      REQUIRE(previous.end <= range.start);
      REQUIRE(Range{previous.end, range.end, previous.owner, previous.committed} != range);
      std::fill_n(&listed[(range.start - address_of_page(0)) / page_bytes()],
                  (range.end - range.start) / page_bytes(), Page{range.owner.site, range.committed});
      previous = range;
    }
    REQUIRE(listed == model);
    for (const SiteId site : sites) {
      const SpaceGauge& gauge = ledger.categories[ledger.sites[site].category].mmap;
      REQUIRE(gauge.reserved_bytes / 4096 == std::ranges::count(model, site, &Page::site));
      REQUIRE(gauge.committed.current().bytes / 4096 == std::ranges::count(model, Page{site, true}));
    }
  }
}

TEST_CASE("a slow munmap does not erase what another thread has since mapped there") {
  const SiteId site = new_site(true);
  const Address start = Address{1} << 43;
  Mappings mappings;
  mappings.map(start, start + 4 * page_bytes(), {site}, true);
  const Generation begun = present_generation();
  mappings.map(start + page_bytes(), start + 2 * page_bytes(), {site}, true);
  mappings.unmap(start, start + 4 * page_bytes(), begun);
  CHECK(mappings.find(start + page_bytes()));
  CHECK(ledger.sites[site].mmap.reserved_bytes == static_cast<std::int64_t>(page_bytes()));
  mappings.unmap(start, start + 4 * page_bytes(), present_generation());
}

TEST_CASE("the key table keeps each key for readers while it grows") {
  constexpr std::uint32_t kCapacity = 1 << 14;
  static constinit KeyTable<std::atomic<std::uint32_t>, kCapacity> table;
  const auto key_of = [](std::uint32_t number) { return Key{0x400000 + number / 3 * 4096ULL, number % 3}; };
  std::atomic<std::uint32_t> added = 0;
  std::atomic<int> wrong = 0;
  run_together(
      [&](unsigned thread) {
        for (Random random(thread); !table.is_full();) {
          if (thread == 0) {
            *table.find_or_add(key_of(added)) = added + 1;
            ++added;
          } else if (const std::uint32_t known = added; known != 0) {
            const auto number = static_cast<std::uint32_t>(random() % known);
            const auto* value = table.find(key_of(number));
            if (value == nullptr || *value != number + 1 || table.find(key_of(kCapacity)) != nullptr) ++wrong;
          }
        }
      },
      [] {});
  CHECK(wrong == 0);
  CHECK(added == kCapacity - 2);
  CHECK(table.find_or_add(key_of(kCapacity)) == nullptr);
  CHECK(*table.find_or_add(key_of(0)) == 1);
}

TEST_CASE("private blocks are aligned, apart, and kept through trims") {
  namespace heap = os::private_heap;
  std::atomic<int> wrong = 0;
  run_together(
      [&](unsigned thread) {
        Random random(thread);
        std::array<std::pair<void*, std::string>, 100> live;
        for (int step = 0; step < 4000; ++step) {
          auto& [block, contents] = live[random() % live.size()];
          if (block != nullptr) {
            if (std::memcmp(block, contents.data(), contents.size()) != 0 || !heap::release(block)) ++wrong;
          }
          const std::size_t alignment = std::size_t{1} << random() % 13;
          contents.assign(random() % (std::size_t{2} << random() % 13), static_cast<char>(1 + step % 127));
          block = heap::allocate(contents.size(), alignment);
          if (os::address_of(block) % alignment != 0 || heap::size_of(block) < contents.size()) ++wrong;
          contents.copy(static_cast<char*>(block), contents.size());
        }
      },
      heap::trim);
  CHECK(wrong == 0);
  CHECK_FALSE(heap::release(&wrong));
  CHECK(heap::allocate(SIZE_MAX) == nullptr);
}

TEST_CASE("one thread's counters and peaks are exact, batched or not") {
  Random random(3);
  std::array<CounterModel, 3> models;
  // Two of the accounts now share a slot of the batch.
  while ((models[2].account - models[0].account) % 512 != 0) {
    AccountKey key = ledger.accounts[models[2].account].key;
    ++key.java_stack;
    models[2].account = account_for(key);
  }
  for (int step = 0; step < 50000; ++step) {
    if (step % 5000 == 0) force_batching(step % 15000 != 0);
    models[random() % models.size()].step(random);
    if (step % 499 != 0) continue;
    for (const CounterModel& model : models) {
      model.check(read_counters(), 0);
    }
  }
  stop_batching();
}

TEST_CASE("batched peaks of several threads stay within the stated bound") {
  CounterModel model;
  std::mutex turn;
  run_together(
      [&](unsigned thread) {
        Random random(thread);
        force_batching(true);
        for (int step = 0; step < 20000; ++step) {
          if (step % 50 == 0) std::this_thread::yield();
          // One step at a time, or there would be no true peak to compare with.
          const std::scoped_lock lock(turn);
          model.step(random);
        }
        stop_batching();
      },
      [&] {
        const std::scoped_lock lock(turn);
        const Readings readings = read_counters();
        model.check(readings, readings.peak_error_bytes);
      });
  const Readings readings = read_counters();
  model.check(readings, readings.peak_error_bytes);
  CHECK(readings.peak_error_bytes <= (kThreads + 1) * kBatchBytes);
}

TEST_CASE("threads that borrow batches lose no change, and keep peaks within the stated bound") {
  CounterModel in_turns;
  std::mutex turn;
  std::array<CounterModel, kThreads> at_once;
  run_together(
      [&](unsigned thread) {
        Random random(thread);
        for (int step = 0; step < 20000; ++step) {
          // The rate under a sanitizer would end the borrowing. One thread ends it on purpose.
          if (step % 100 == 0) set_process_busy(thread != 0 || step % 1000 != 0);
          at_once[thread].step(random);
          const std::scoped_lock lock(turn);
          in_turns.step(random);
        }
      },
      [] { read_counters(); });
  REQUIRE_FALSE(all_batches().empty());
  const Readings readings = read_counters();
  in_turns.check(readings, readings.peak_error_bytes);
  for (const CounterModel& model : at_once) {
    model.check(readings, readings.peak_error_bytes);
  }
  set_process_busy(false);
  CHECK(ledger.categories[category_of(in_turns.account)].malloc.current() == in_turns.current);
}

TEST_CASE("a borrowed batch holds more empty blocks than its count has bits for") {
  const AccountId account = account_for({.site = new_site(false)});
  constexpr std::int64_t kBlocks = std::int64_t{2} << Delta::kCountBits;
  for (std::int64_t block = 0; block < kBlocks; ++block) {
    if (block % 64 == 0) set_process_busy(true);
    count_allocation(account, 0);
  }
  CHECK(read_counters().accounts[account] == Amount{0, kBlocks});
  set_process_busy(false);
}

TEST_CASE("the count at a peak is never negative, whatever a batch hides") {
  const AccountId account = account_for({.site = new_site(false)});
  force_batching(true);
  for (int block = 0; block < 10; ++block) {
    count_allocation(account, 0);
  }
  std::jthread([&] {
    for (int block = 0; block < 10; ++block) {
      count_free(account, 0);
    }
    count_allocation(account, 1009);
  }).join();
  stop_batching();
  CHECK(read_counters().categories[category_of(account)].peak == Amount{1009, 1});
}

TEST_CASE("threads come and go, and free each other's blocks, during dumps") {
  const SiteId site = new_site(false);
  std::array<std::atomic<Address>, 16> passed{};
  std::atomic<Address> next_address = Address{1} << 42;
  const auto free_block = [](Address address) { remove_block(reinterpret_cast<void*>(address)); };
  run_together(
      [&](unsigned thread) {
        Random random(thread);
        for (int life = 0; life < 20; ++life) {
          enter_thread(kMainPool);
          set_thread_name(pthread_self(), {std::string(1, static_cast<char>('a' + life))});
          force_batching(life % 2 == 0);
          const AccountId account = account_for({.site = site, .pool = this_thread.pool});
          for (int step = 0; step < 500; ++step) {
            const Address address = next_address.fetch_add(2048);
            add_block(reinterpret_cast<void*>(address), {account, random() % 2048});
            free_block(passed[random() % passed.size()].exchange(address));
          }
          leave_thread();
          note_join(pthread_self());
        }
      },
      [] {
        read_counters();
        block_map.trim();
        for_each_thread([](const ThreadRecord& thread) { CHECK(thread.pool < pool_names.size()); });
      });
  CHECK(read_counters().sites[site].current.count == 16);
  std::ranges::for_each(passed, free_block);
  CHECK(read_counters().sites[site].current == Amount{});
  for_each_thread([](const ThreadRecord&) { FAIL("a thread's record outlived it"); });
}

TEST_CASE("a child finds a held lock free, and is told that it was held") {
  constexpr os::Lock lock = os::Lock::dump;
  os::prepare_locks_for_fork();
  std::atomic<bool> is_held = false;
  const std::jthread holder([&](const std::stop_token& stop) {
    const os::Guard guard(lock);
    is_held = true;
    while (!stop.stop_requested())
      std::this_thread::yield();
  });
  while (!is_held)
    std::this_thread::yield();
  const pid_t child = fork();
  if (child == 0) {
    const os::Guard again(lock, kSecondNs);
    _exit(again.held() && again.torn_by_fork() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK_FALSE(os::Guard(lock, kMillisecondNs).held());
}

}  // namespace memstat::track
