// What `memstat top` shows, apart from the terminal.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/snapshot.hpp"

namespace memstat {

// The first letter of each is its key.
inline constexpr auto kTopOrders =
    std::to_array<std::string_view>({"current", "peak", "rate", "growth", "blocks", "name"});

class TopTable {
 public:
  // A sample without resident rows leaves the categories' resident sizes as they were.
  void add_sample(const Snapshot& snapshot);

  // The process and its memory as the kernel sees it.
  const std::vector<std::string>& summary() const { return summary_; }
  // The column titles, the total, and then the categories by one of kTopOrders.
  std::vector<std::string> rows(std::string_view order) const;

 private:
  struct Row {
    std::string name;
    Bytes current_bytes = 0;
    Bytes peak_bytes = 0;
    Bytes first_bytes = 0;
    std::optional<Bytes> bytes_per_second;
    Count blocks = 0;
    std::optional<Bytes> resident_bytes;
  };

  void update(Row& row, Bytes current_bytes, Bytes peak_bytes, Nanoseconds now_ns) const;
  static std::string line(const Row& row);

  std::optional<Nanoseconds> previous_ns_;
  Row total_{.name = "Total"};
  std::map<std::string, Row> categories_;
  std::vector<std::string> summary_;
};

}  // namespace memstat
