// The blocks whose allocation we did not see. What holds each tells its category. Only inside
// run_exclusively, after the mappings have been adopted.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "shim/holders/holders.hpp"
#include "shim/past/chunks.hpp"
#include "shim/proc/address_space.hpp"
#include "shim/snapshot/tracked_memory.hpp"
#include "shim/track/ledger.hpp"

namespace memstat::past {

// A search takes memory for each, in a process that may be near its limit.
inline constexpr Count kMostSearchedBlocks = 2'500'000;

class EarlierBlocks final : public holders::Source {
 public:
  enum class Keeping {
    // Only their sums, and only while this object lives. That takes no memory for each block.
    sums,
    // Each goes into the block map, so that the hooks count its end.
    records,
  };

  explicit EarlierBlocks(Keeping keeping) : keeping_(keeping) {}
  ~EarlierBlocks() override;
  EarlierBlocks(const EarlierBlocks&) = delete;
  EarlierBlocks& operator=(const EarlierBlocks&) = delete;

  // Puts them into the ledger. Gives a snapshot that has only the holders, and notes.
  Snapshot count(Nanoseconds budget_ns);
  // The resident table of a snapshot calls blocks that have no record unexplained.
  void explain(Resident& resident) const;

  void for_each(const std::function<void(const holders::Allocation&)>& visit) override;
  std::vector<AddressRange> dead_ranges() override { return tracked_.dead_ranges(); }
  std::string category_name(std::uint8_t category) override { return tracked_.category_name(category); }
  std::uint8_t settle(const holders::Allocation& allocation, const Holder* verdict) override;

 private:
  struct Sum {
    track::AccountId account = 0;
    track::Amount amount;
    Bytes resident_bytes = 0;
  };

  void choose_sizes(const std::map<std::size_t, Count>& counts);
  void add(Block block, track::CategoryId category);
  void add_notes(Snapshot& found) const;

  Keeping keeping_;
  dump::TrackedMemory tracked_;
  os::ResidentPages pages_;
  bool has_chosen_sizes_ = false;
  bool is_whole_ = true;
  // Smaller ones are left out of the search, where there are too many for its memory.
  std::size_t least_searched_bytes_ = 0;
  // Sorted. Each has a site of its own.
  std::vector<std::size_t> common_sizes_;
  std::unordered_map<const Holder*, track::CategoryId> categories_;
  // By category and common size, or 0.
  std::map<std::pair<track::CategoryId, std::size_t>, Sum> sums_;
};

}  // namespace memstat::past
