#include "shim/past/room.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "report/cgroup_levels.hpp"
#include "report/units.hpp"
#include "shim/past/chunks.hpp"
#include "shim/proc/cgroup.hpp"

namespace memstat::past {
namespace {

// Our tables, a dump, and HotSpot's own part in a search.
constexpr Bytes kFixedBytes = 16 * kMB;
constexpr Bytes kSearchBytesPerBlock = 20;

// As in docs/performance.md. Small blocks fill the block map's finer tier.
Bytes record_bytes(Bytes block_bytes) {
  return block_bytes < kKB ? block_bytes / 8 + 1 : std::min(block_bytes / 128, 4 * kKB);
}

}  // namespace

void require_room(EarlierBlocks::Keeping keeping) {
  const std::optional<Cgroup> cgroup = os::MemoryCgroup().read_parts(0);
  if (!cgroup || !cgroup->limit_bytes) return;
  const Bytes left_bytes =
      *cgroup->limit_bytes - levels_of(*cgroup).unreclaimable_bytes + cgroup->swap_left_bytes.value_or(0);
  // Not even the smallest blocks take more than their own size, so the walk can be spared.
  if (left_bytes > kFixedBytes + cgroup->charge_bytes + cgroup->swap_bytes.value_or(0)) return;

  const bool keeps_records = keeping == EarlierBlocks::Keeping::records;
  Count blocks = 0;
  // A search marks the Java heap's objects.
  Bytes needed_bytes = kFixedBytes + cgroup->charge_bytes / 100;
  for_each_block([&](Block block) {
    ++blocks;
    if (keeps_records) needed_bytes += record_bytes(static_cast<Bytes>(block.bytes));
  });
  needed_bytes += std::min(blocks, kMostSearchedBlocks) * kSearchBytesPerBlock;
  if (needed_bytes <= left_bytes) return;
  throw std::runtime_error(
      fmt::format("that could take {}, and its cgroup has only {} left; raise the limit{}",
                  format_size(needed_bytes), format_size(std::max<Bytes>(left_bytes, 0)),
                  keeps_records ? ", or try `memstat inspect`, which takes less" : " for a moment"));
}

}  // namespace memstat::past
