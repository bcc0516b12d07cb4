// The native workloads of scripts/bench. Each prints its figures on one line, after "result".
//   loop THREADS LIVE PAIRS   ns of CPU time for a free and a malloc; LIVE and PAIRS are for each thread
//   fill COUNT BYTES          RSS in KB with the blocks live, and again after they are freed
//   dump COUNT                ms until a dump is on disk, and an allocating thread's longest wait in us
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr std::size_t kSites = 64;
constexpr int kStackFrames = 12;

double now_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

template <std::size_t Site>
[[gnu::noinline]] void* allocate_at(std::size_t bytes) {
  auto* block = static_cast<char*>(std::malloc(bytes));
  *block = Site;
  return block;
}

constexpr auto kAllocators = []<std::size_t... Site>(std::index_sequence<Site...>) {
  return std::array{allocate_at<Site>...};
}
(std::make_index_sequence<kSites>());

class Churn {
 public:
  Churn(std::size_t live, std::uint64_t seed) : blocks_(live), random_(seed * 0x9e3779b97f4a7c15 | 1) {
    for (void*& block : blocks_) {
      block = allocate(next());
    }
  }

  // Profilers that record whole stacks need some stack to record.
  [[gnu::noinline]] void run(long pairs, int frames = kStackFrames) {
    if (frames > 0) {
      run(pairs, frames - 1);
      // Or the call would become a jump.
      return std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    for (long pair = 0; pair < pairs; ++pair) {
      const std::uint64_t random = next();
      void*& block = blocks_[(random >> 32) * blocks_.size() >> 32];
      std::free(block);
      block = allocate(random);
    }
  }

 private:
  std::uint64_t next() {
    random_ ^= random_ << 13;
    random_ ^= random_ >> 7;
    return random_ ^= random_ << 17;
  }

  // Of 16 blocks, 12 have 8 to 263 bytes, 3 up to 1 KB, and one 1 to 9 KB.
  static void* allocate(std::uint64_t random) {
    const std::uint64_t kind = random >> 6 & 15;
    const std::uint64_t spread = random >> 10;
    const std::size_t bytes = kind < 12   ? 8 + spread % 256
                              : kind < 15 ? 256 + spread % 768
                                          : 1024 + spread % 8192;
    return kAllocators[random % kSites](bytes);
  }

  std::vector<void*> blocks_;
  std::uint64_t random_;
};

void loop(long threads, long live, long pairs) {
  std::atomic<double> total_ns{0};
  std::barrier all_live(threads);
  const auto work = [&](long seed) {
    Churn churn(live, seed);
    churn.run(pairs / 10);
    all_live.arrive_and_wait();
    const double start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    churn.run(pairs);
    total_ns += now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    all_live.arrive_and_wait();
  };
  std::vector<std::jthread> others;
  for (long seed = 1; seed < threads; ++seed) {
    others.emplace_back(work, seed + 1);
  }
  work(1);
  std::printf("result %.2f\n", total_ns / static_cast<double>(threads * pairs));
}

long rss_kb() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * 4;
}

// Only the allocator's own header is written, so that ten million large blocks can fit in memory.
void fill(long count, long bytes) {
  std::thread([] {}).join();
  std::vector<void*> blocks(count);
  const long empty_kb = rss_kb();
  for (void*& block : blocks) {
    block = std::malloc(bytes);
  }
  const long live_kb = rss_kb();
  for (void* block : blocks) {
    std::free(block);
  }
  malloc_trim(0);
  // The shim's thread rations its time, so it can take up to 30 s to look.
  for (int seconds = 0; seconds < 35 && rss_kb() > empty_kb + 2048; ++seconds) {
    sleep(1);
  }
  std::printf("result %ld %ld\n", live_kb, rss_kb());
}

long voluntary_switches() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

void dump(long count) {
  Churn churn(count, 1);
  const std::string path = "memstat." + std::to_string(getpid()) + ".1.txt";
  std::atomic<double> dump_ns{0};
  const std::jthread requester([&] {
    usleep(200'000);
    const double start_ns = now_ns(CLOCK_MONOTONIC);
    raise(SIGUSR2);
    while (access(path.c_str(), F_OK) != 0) {
      usleep(500);
    }
    dump_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
  });
  // A step in which the thread only lost its core to another was not held up.
  double longest_ns = 0;
  while (dump_ns == 0) {
    const long switches = voluntary_switches();
    const double start_ns = now_ns(CLOCK_MONOTONIC);
    churn.run(16);
    const double step_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
    if (voluntary_switches() != switches) longest_ns = std::max(longest_ns, step_ns);
  }
  std::printf("result %.1f %.0f\n", dump_ns / 1e6, longest_ns / 1e3);
}

}  // namespace

int main(int count, char** words) {
  const std::string workload = count > 1 ? words[1] : "";
  const auto number = [&](int index) { return std::stol(words[index]); };
  if (workload == "loop" && count == 5) {
    loop(number(2), number(3), number(4));
  } else if (workload == "fill" && count == 4) {
    fill(number(2), number(3));
  } else if (workload == "dump" && count == 3) {
    dump(number(2));
  } else {
    std::fputs("usage: allocations loop THREADS LIVE PAIRS | fill COUNT BYTES | dump COUNT\n", stderr);
    return 2;
  }
}
