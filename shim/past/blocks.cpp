#include "shim/past/blocks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/agent_request.hpp"
#include "report/units.hpp"
#include "shim/classify/library_name.hpp"
#include "shim/hotspot/earlier_memory.hpp"
#include "shim/past/sites.hpp"
#include "shim/snapshot/free_space.hpp"
#include "shim/track/blocks.hpp"
#include "shim/track/mappings.hpp"

namespace memstat::past {
namespace {

// HotSpot keeps some of its own blocks by addresses that a search cannot find: about 150 KB.
constexpr Bytes kLeastLostBytes = 512 << 10;
constexpr std::size_t kCommonSizes = 40;
constexpr std::size_t kSizesInNote = 5;

track::CategoryId category_of(const Holder& holder) {
  if (const char* name = hotspot::category_by_holder(holder)) return track::category_named(name);
  if (holder.root != RootKind::library) return track::kUnknown;
  return track::category_named(classify::library_category_name(holder.holder, "").view());
}

// A thread can have freed a block after it was listed, and before its record was there for the hook to find.
void drop_records_of_freed_blocks() {
  std::optional<os::AllocatorBooks> books = dump::read_allocator_books();
  track::block_map.for_each([&](os::Address start, track::Block record) {
    if (!books || !is_earlier(record.account)) return;
    const os::Span chunk = Block{start, record.bytes}.chunk();
    const std::optional<os::Span> mapped = books->mapped_chunk_at(os::page_floor(chunk.start));
    bool is_used = mapped && mapped->start == chunk.start && mapped->end == chunk.end;
    if (!is_used)
      books->walk(chunk, [&](os::Span found, bool is_free) {
        is_used = !is_free && found.end == chunk.end && found.start == chunk.start;
      });
    if (!is_used && track::block_map.find(start) == record)
      track::clear_stale_block(reinterpret_cast<void*>(start));
  });
}

}  // namespace

EarlierBlocks::~EarlierBlocks() {
  if (keeping_ == Keeping::records) return;
  for (const auto& [key, sum] : sums_) {
    track::charge_everywhere(sum.account, {-sum.amount.bytes, -sum.amount.count});
  }
}

void EarlierBlocks::choose_sizes(const std::map<std::size_t, Count>& counts) {
  Count searched = 0;
  for (auto size = counts.rbegin(); size != counts.rend() && least_searched_bytes_ == 0; ++size) {
    if ((searched += size->second) > kMostSearchedBlocks) least_searched_bytes_ = size->first + 1;
  }
  std::vector<std::pair<std::size_t, Count>> sizes(counts.begin(), counts.end());
  std::ranges::sort(sizes, std::greater(), [](const auto& size) { return size.first * size.second; });
  for (std::size_t index = 0; index < std::min(sizes.size(), kCommonSizes); ++index) {
    common_sizes_.push_back(sizes[index].first);
  }
  std::ranges::sort(common_sizes_);
  has_chosen_sizes_ = true;
}

void EarlierBlocks::for_each(const std::function<void(const holders::Allocation&)>& visit) {
  std::map<std::size_t, Count> counts;
  const bool is_whole = for_each_block([&](Block block) {
    if (!has_chosen_sizes_) ++counts[block.bytes];
    if (block.bytes >= least_searched_bytes_) visit({block.start, block.bytes});
  });
  if (has_chosen_sizes_) is_whole_ = is_whole_ && is_whole;
  if (!has_chosen_sizes_) choose_sizes(counts);
  tracked_.for_each_mapping(visit);
}

std::uint8_t EarlierBlocks::settle(const holders::Allocation& allocation, const Holder* verdict) {
  if (allocation.backing != holders::Backing::malloc) return allocation.category;
  const auto [known, is_new] = categories_.try_emplace(verdict, track::kUnknown);
  if (is_new && verdict != nullptr) known->second = category_of(*verdict);
  add({allocation.start, allocation.bytes}, known->second);
  return known->second;
}

void EarlierBlocks::add(Block block, track::CategoryId category) {
  const std::size_t size = std::ranges::binary_search(common_sizes_, block.bytes) ? block.bytes : 0;
  Sum& sum = sums_[{category, size}];
  if (sum.account == 0) sum.account = account_of_blocks(category, size);
  if (keeping_ == Keeping::records) {
    if (!track::add_earlier_block(block.start, {sum.account, block.bytes})) return;
  } else {
    track::charge_everywhere(sum.account, {static_cast<Bytes>(block.bytes), 1});
    sum.resident_bytes += pages_.bytes_in(block.chunk().start, block.chunk().end);
  }
  sum.amount = {sum.amount.bytes + static_cast<Bytes>(block.bytes), sum.amount.count + 1};
}

void EarlierBlocks::add_notes(Snapshot& found) const {
  const auto note = [&](std::string reason) { found.notes.push_back({agent::kFeature, std::move(reason)}); };
  if (!track::allocator_library.empty()) {
    return note(
        fmt::format("the blocks of {} cannot be listed, so those from before memstat came are unexplained "
                    "and have no holders",
                    track::allocator_library));
  }
  if (!is_whole_)
    note(
        "some of the allocator's heaps could not be read, so their blocks are unexplained, and none is "
        "called lost");
  if (least_searched_bytes_ != 0) {
    note(fmt::format(
        "blocks under {} bytes are too many to search, so they are under Unknown, and none is called lost",
        least_searched_bytes_));
  }
  std::multimap<Bytes, std::string, std::greater<>> sizes;
  for (const auto& [key, sum] : sums_) {
    if (key.first != track::kUnknown || key.second == 0 || sum.amount.bytes < kMB) continue;
    sizes.emplace(sum.amount.bytes, fmt::format("{} of about {} bytes ({})", sum.amount.count, key.second,
                                                format_size(sum.amount.bytes)));
  }
  std::string list;
  std::size_t listed = 0;
  for (const auto& [bytes, text] : sizes) {
    if (listed++ < kSizesInNote) list += (list.empty() ? "" : ", ") + text;
  }
  if (!list.empty()) note("the earlier blocks under Unknown are mostly " + list);
}

Snapshot EarlierBlocks::count(Nanoseconds budget_ns) {
  Snapshot found;
  holders::add_holders(found, *this, budget_ns);
  // A search that gives up settles no block.
  if (const bool gave_up = sums_.empty(); gave_up || least_searched_bytes_ != 0) {
    for_each_block([&](Block block) {
      if (gave_up || block.bytes < least_searched_bytes_) add(block, track::kUnknown);
    });
  }
  if (keeping_ == Keeping::records && !sums_.empty()) drop_records_of_freed_blocks();

  // A block that was not listed may point to any other. And as in any dump, HotSpot's own have no state.
  const bool knows_lost = is_whole_ && least_searched_bytes_ == 0;
  HolderSearch& search = *found.holder_search;
  search.partial = search.partial || !knows_lost;
  std::erase_if(found.holders, [&](const Holder& row) {
    const bool is_undecided = row.state == BlockState::lost && (!knows_lost || row.bytes < kLeastLostBytes);
    if (is_undecided) search.undecided_bytes += row.bytes;
    return is_undecided || row.category == category::kJvm;
  });
  add_notes(found);
  return found;
}

void EarlierBlocks::explain(Resident& resident) const {
  if (resident.rss_bytes == 0) return;
  // The JVM's blocks come last, since some are newer than the table.
  std::vector<std::pair<track::CategoryId, Bytes>> amounts;
  for (const auto& [key, sum] : sums_) {
    amounts.emplace(key.first == track::kUnsplitJvm ? amounts.end() : amounts.begin(), key.first,
                    sum.resident_bytes);
  }
  for (const auto& [category, resident_bytes] : amounts) {
    const ResidentRow wanted{RowKind::category, std::string(track::category_names[category])};
    auto row = std::ranges::find_if(resident.rows, [&](const ResidentRow& each) {
      return each.kind == wanted.kind && each.name == wanted.name;
    });
    const Bytes bytes = std::min(resident_bytes, resident.unexplained_bytes);
    if (bytes <= 0) continue;
    if (row == resident.rows.end()) row = resident.rows.insert(row, wanted);
    row->bytes += bytes;
    resident.unexplained_bytes -= bytes;
  }
  std::ranges::stable_sort(resident.rows, std::greater(), &ResidentRow::bytes);
}

}  // namespace memstat::past
