#include "shim/hotspot/heap/buffer_pools.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "shim/os/text.hpp"

namespace memstat::hotspot::heap {
namespace {

constexpr std::size_t kMostBufferRows = 20;

enum class Part { pooled, handed_out, taken_back, live_buffer };

struct Rule {
  std::string_view pool;
  std::string_view class_ending;
  Part part;
  // An int field, and perhaps another to multiply it by.
  std::string_view bytes;
  std::string_view times;
  // The fields that lead to its memory. An object counts only if that is there, and off the heap.
  std::array<std::string_view, 2> memory;
  // A boolean field that must be true.
  std::string_view only_if;
};

constexpr std::string_view kNetty = "Netty";
// Its chunks do not tell what has come back to them.
constexpr std::string_view kAdaptive = "Netty's adaptive allocator";

constexpr Rule kRules[] = {
    {kNetty, ".buffer.PoolChunk", Part::pooled, "chunkSize", "", {"memory"}},
    {kNetty, ".buffer.PoolChunk", Part::handed_out, "chunkSize", "", {"memory"}},
    {kNetty, ".buffer.PoolChunk", Part::taken_back, "freeBytes", "", {"memory"}},
    {kNetty,
     ".buffer.PoolSubpage",
     Part::taken_back,
     "numAvail",
     "elemSize",
     {"chunk", "memory"},
     "doNotDestroy"},
    {kNetty,
     ".buffer.PoolThreadCache$MemoryRegionCache$Entry",
     Part::taken_back,
     "normCapacity",
     "",
     {"chunk", "memory"}},
    {kNetty, ".buffer.PooledByteBuf", Part::live_buffer, "maxLength", "", {"memory"}},
    {kAdaptive, ".buffer.AdaptivePoolingAllocator$Chunk", Part::pooled, "capacity", "", {"delegate"}},
    {kAdaptive,
     ".buffer.AdaptivePoolingAllocator$AdaptiveByteBuf",
     Part::live_buffer,
     "length",
     "",
     {"rootParent"}},
};

}  // namespace

std::uint16_t pool_rules_for(std::string_view class_name) {
  static_assert(std::size(kRules) <= 16);
  std::uint16_t rules = 0;
  for (std::size_t index = 0; index < std::size(kRules); ++index) {
    if (class_name.ends_with(kRules[index].class_ending)) rules |= 1 << index;
  }
  return rules;
}

bool BufferPools::is_direct(Address memory) {
  if (memory == 0) return false;
  const Address klass = classes_.of(memory).klass;
  const bool* known = direct_classes_.find(klass);
  return known != nullptr ? *known
                          : direct_classes_.insert(klass, os::contains(metadata_.name_of(klass), "Direct"));
}

void BufferPools::count(Address object, const Class& type, PathId path) {
  for (std::size_t index = 0; index < std::size(kRules); ++index) {
    if ((type.pool_rules >> index & 1) == 0) continue;
    const Rule& rule = kRules[index];
    Address memory = classes_.reference(object, rule.memory[0]);
    if (!rule.memory[1].empty()) memory = classes_.reference(memory, rule.memory[1]);
    const Address condition = rule.only_if.empty() ? 0 : classes_.field(object, rule.only_if);
    if (!is_direct(memory) || (condition != 0 && os::load<std::uint8_t>(condition) == 0)) continue;

    const Bytes bytes = Bytes{std::max(0, classes_.integer(object, rule.bytes))} *
                        (rule.times.empty() ? 1 : std::max(0, classes_.integer(object, rule.times)));
    Pool& pool = pools_[rule.pool];
    if (rule.part == Part::pooled) {
      pool.figures.pooled_bytes += bytes;
    } else if (rule.part == Part::live_buffer) {
      Sum& sum = pool.buffers[{path, type.klass}];
      sum = {sum.bytes + bytes, sum.count + 1};
    } else {
      pool.figures.handed_out_bytes =
          pool.figures.handed_out_bytes.value_or(0) + (rule.part == Part::handed_out ? bytes : -bytes);
    }
  }
}

std::vector<BufferPool> BufferPools::describe(Paths& paths) const {
  std::vector<BufferPool> described;
  for (const auto& [name, pool] : pools_) {
    BufferPool& figures = described.emplace_back(pool.figures);
    figures.name = name;
    if (figures.handed_out_bytes) figures.handed_out_bytes = std::max<Bytes>(0, *figures.handed_out_bytes);
    std::vector<std::pair<std::pair<PathId, Address>, Sum>> rows(pool.buffers.begin(), pool.buffers.end());
    std::ranges::sort(rows, std::greater<>(), [](const auto& row) { return row.second.bytes; });
    for (const auto& [key, sum] : rows) {
      // One last row, without a path, has the rest.
      if (figures.live_buffers.size() <= kMostBufferRows) {
        const bool is_rest = figures.live_buffers.size() == kMostBufferRows;
        figures.live_buffers.push_back(is_rest ? Holder() : paths.describe(key.first, key.second, sum.count));
      }
      figures.live_buffers.back().bytes += sum.bytes;
      figures.live_buffers.back().count += sum.count;
    }
  }
  return described;
}

}  // namespace memstat::hotspot::heap
