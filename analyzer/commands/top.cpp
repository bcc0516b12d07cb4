#include "analyzer/commands/top.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "analyzer/live/interruption.hpp"
#include "analyzer/live/live_process.hpp"
#include "analyzer/live/screen.hpp"
#include "analyzer/live/top_table.hpp"

namespace memstat {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// Short, so that a signal which came just before a wait is seen soon.
milliseconds next_wait(Clock::time_point until) {
  return std::clamp(std::chrono::ceil<milliseconds>(until - Clock::now()), milliseconds(0),
                    milliseconds(250));
}

class Top {
 public:
  explicit Top(const TopOptions& options) : options_(options), process_(options.pid), order_(options.sort) {
    sample();
  }

  void print_tables() {
    do {
      for (const std::string& line : lines()) {
        fmt::print("{}\n", line);
      }
      fmt::print("\n");
      if (std::fflush(stdout) != 0 || is_done()) return;
      for (; Clock::now() < next_sample_; throw_if_interrupted()) {
        std::this_thread::sleep_for(next_wait(next_sample_));
      }
    } while (sample());
  }

  void draw_tables() {
    Screen screen;
    while (follow_keys(screen) && sample()) {
    }
  }

  const std::string& ending() const { return ending_; }

 private:
  bool is_done() const { return samples_ == options_.count; }

  // Only a whole dump has the resident rows, and it costs the process far more than its counters do.
  Snapshot ask() {
    constexpr int kRestPerDump = 100;
    const Clock::time_point start = Clock::now();
    if (start < next_dump_) return process_.ask(QueryKind::counters, options_.timeout);
    Snapshot dump = process_.ask(QueryKind::summary, options_.timeout);
    next_dump_ = start + kRestPerDump * (Clock::now() - start);
    return dump;
  }

  // False once the process has gone.
  bool sample() {
    try {
      table_.add_sample(ask());
    } catch (const ProcessEnded& ended) {
      if (samples_ == 0) throw;
      ending_ = ended.what();
      return false;
    }
    ++samples_;
    next_sample_ = Clock::now() + options_.interval;
    return true;
  }

  std::vector<std::string> lines() const {
    std::vector<std::string> all = table_.summary();
    std::ranges::move(table_.rows(order_), std::back_inserter(all));
    return all;
  }

  // Keeps the window current until the next sample is due. False when the user quits.
  bool follow_keys(Screen& screen) {
    do {
      std::vector<std::string> window = lines();
      window.push_back(
          fmt::format("by {:<8} c current  p peak  r rate  g growth  b blocks  n name  q quit", order_));
      screen.draw(window, table_.summary().size());
      std::optional<char> key = screen.await_key(next_wait(next_sample_));
      throw_if_interrupted();
      if (key == 'q') return false;
      for (std::string_view order : kTopOrders) {
        if (key == order.front()) order_ = order;
      }
    } while (Clock::now() < next_sample_);
    return true;
  }

  const TopOptions& options_;
  LiveProcess process_;
  TopTable table_;
  std::string_view order_;
  std::int64_t samples_ = 0;
  Clock::time_point next_sample_;
  Clock::time_point next_dump_;
  std::string ending_;
};

}  // namespace

int top_command(const TopOptions& options) {
  run_interruptibly([&] {
    Top top(options);
    // With --count the tables are meant to stay in view.
    if (is_drawable(STDOUT_FILENO) && options.count == 0) {
      top.draw_tables();
    } else {
      top.print_tables();
    }
    if (!top.ending().empty()) fmt::print(stderr, "memstat: {}\n", top.ending());
  });
  return kExitOk;
}

}  // namespace memstat
