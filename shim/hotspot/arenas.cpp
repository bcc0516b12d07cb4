#include "shim/hotspot/arenas.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "shim/hotspot/chunk_pools.hpp"
#include "shim/hotspot/tags.hpp"
#include "shim/os/files.hpp"
#include "shim/track/block_map.hpp"

namespace memstat::hotspot {
namespace {

using os::Address;

constexpr std::size_t kWord = sizeof(Address);
// The tag, the first and the current chunk, the top, the limit, and the size.
constexpr std::size_t kArenaWords = 6;
constexpr std::size_t kLargestHolderBytes = 4096;
// Blocks of one account are alike, so after this many without an arena the rest are not read.
constexpr std::uint8_t kMissesBeforeGivingUp = 32;
constexpr std::uint8_t kHoldsArenas = 0xff;
// Threads go on using the pools, so a reading during which they changed is repeated.
constexpr int kAttempts = 4;
constexpr std::size_t kLargestHeaderBytes = 64;

struct Chunk {
  Address start;
  ChunkHeader header{};
  std::size_t block_bytes;
  bool claimed = false;
};

// With NMT on, the JVM's data follows NMT's header. Its footer makes up the odd bytes of the overhead.
Address data_of(Address block, const track::AccountKey& key) {
  return block + key.overhead_bytes / kWord * kWord;
}

using Heads = std::array<Address, std::tuple_size_v<ChunkPools>>;

Heads read_heads(const ChunkPools& pools) {
  Heads heads{};
  std::ranges::transform(pools, heads.begin(), [](const ChunkPool& pool) {
    return os::read_memory<Address>(pool.head).value_or(0);
  });
  return heads;
}

class ArenaScan {
 public:
  explicit ArenaScan(std::vector<std::uint8_t>& misses) : misses_(misses) {}

  ArenasByTag run(const ChunkPools& pools) {
    list_blocks();
    for (const Address head : read_chunk_headers(pools)) {
      claim_chain(head);
    }
    os::read_each(holders_, [&](std::size_t index, std::span<const Address> words) {
      if (!search(words)) return;
      const std::uint8_t misses = std::exchange(misses_[holder_accounts_[index]], kHoldsArenas);
      if (misses == kMissesBeforeGivingUp) gave_up_too_soon_ = true;
    });
    // A running compilation's arenas are on its thread's stack, or inside one another.
    Bytes& compiler_bytes = arenas_[tag_named(category::kCompiler)].bytes;
    for (const Chunk& chunk : chunks_) {
      if (!chunk.claimed) compiler_bytes += static_cast<Bytes>(chunk.header.payload_bytes);
    }
    return std::move(arenas_);
  }

  // Whether an account proved to hold arenas after some of its blocks had been passed over.
  bool gave_up_too_soon() const { return gave_up_too_soon_; }

 private:
  void list_blocks() {
    const track::TagCode chunk_tag = tag_named(category::kArenaChunk);
    const std::optional<track::CategoryId> chunk_category = track::category_names.find(category::kArenaChunk);
    misses_.resize(track::ledger.account_count);
    track::block_map.for_each([&](Address address, track::Block block) {
      if (block.account >= misses_.size()) return;
      const track::AccountKey& key = track::ledger.accounts[block.account].key;
      std::uint8_t& misses = misses_[block.account];
      if (key.hotspot_tag == chunk_tag) {
        // A user's rule may have given the chunk to another category.
        if (track::category_of(block.account) != chunk_category) return;
        chunks_.push_back({.start = data_of(address, key), .block_bytes = block.bytes});
      } else if (key.hotspot_tag != track::kNoTag && misses != kMissesBeforeGivingUp &&
                 block.bytes >= kArenaWords * kWord && block.bytes <= kLargestHolderBytes) {
        if (misses != kHoldsArenas) ++misses;
        holders_.push_back({data_of(address, key), block.bytes / kWord});
        holder_accounts_.push_back(block.account);
      }
    });
    std::ranges::sort(chunks_, {}, &Chunk::start);
  }

  // Gives the pools' first chunks, as they were before and after the headers were read.
  Heads read_chunk_headers(const ChunkPools& pools) {
    std::vector<os::WordRange> headers;
    headers.reserve(chunks_.size());
    for (const Chunk& chunk : chunks_) {
      headers.push_back({chunk.start, sizeof(ChunkHeader) / kWord});
    }
    Heads heads = read_heads(pools);
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      os::read_each(headers, [&](std::size_t index, std::span<const Address> words) {
        // One that was freed meanwhile, or is not set up yet, has no header.
        Chunk& chunk = chunks_[index];
        const bool has_header = chunk.block_bytes - words[1] <= kLargestHeaderBytes;
        chunk.header = has_header ? ChunkHeader{words[0], words[1]} : ChunkHeader{};
      });
      if (const Heads before = std::exchange(heads, read_heads(pools)); before == heads) break;
    }
    return heads;
  }

  Chunk* chunk_at(Address start) {
    const auto found = std::ranges::lower_bound(chunks_, start, {}, &Chunk::start);
    return found != chunks_.end() && found->start == start ? &*found : nullptr;
  }

  Bytes claim_chain(Address first) {
    std::size_t payload_bytes = 0;
    for (Chunk* chunk = chunk_at(first); chunk != nullptr && !chunk->claimed;
         chunk = chunk_at(chunk->header.next)) {
      chunk->claimed = true;
      payload_bytes += chunk->header.payload_bytes;
    }
    return static_cast<Bytes>(payload_bytes);
  }

  std::size_t chain_bytes(Address first) {
    std::size_t bytes = 0;
    std::size_t steps = 0;
    for (const Chunk* chunk = chunk_at(first); chunk != nullptr && steps++ < chunks_.size();
         chunk = chunk_at(chunk->header.next)) {
      bytes += chunk->header.payload_bytes;
    }
    return bytes;
  }

  // An arena has four words in a row: first chunk, current chunk, top, and the current chunk's end. Its size
  // is after them or, in newer JDKs, before; and its tag is before all these.
  bool search(std::span<const Address> words) {
    bool found = false;
    for (std::size_t at = 1; at + 4 <= words.size(); ++at) {
      if (words[at + 2] > words[at + 3] || words[at + 1] >= words[at + 2]) continue;
      const Chunk* current = chunk_at(words[at + 1]);
      if (current == nullptr || words[at + 3] != current->start + current->block_bytes) continue;
      const std::size_t bytes = chain_bytes(words[at]);
      const bool size_is_before = at >= 2 && words[at - 1] == bytes;
      if (bytes == 0 || !(size_is_before || (at + 4 < words.size() && words[at + 4] == bytes))) continue;
      const auto tag = static_cast<track::TagCode>(words[at - (size_is_before ? 2 : 1)] + 1);
      if (tag_name(tag).empty()) continue;
      found = true;
      arenas_[tag].bytes += claim_chain(words[at]);
      ++arenas_[tag].count;
    }
    return found;
  }

  std::vector<std::uint8_t>& misses_;
  std::vector<Chunk> chunks_;
  std::vector<os::WordRange> holders_;
  std::vector<track::AccountId> holder_accounts_;
  ArenasByTag arenas_;
  bool gave_up_too_soon_ = false;
};

}  // namespace

std::optional<ArenasByTag> measure_arenas() {
  // By account. Never destroyed: a dump can be taken after destructors have run.
  static constinit std::vector<std::uint8_t>* misses = nullptr;
  const std::optional<ChunkPools> pools = find_chunk_pools();
  if (!pools) return std::nullopt;
  if (misses == nullptr) misses = new std::vector<std::uint8_t>;
  ArenaScan scan(*misses);
  ArenasByTag arenas = scan.run(*pools);
  return scan.gave_up_too_soon() ? ArenaScan(*misses).run(*pools) : std::move(arenas);
}

}  // namespace memstat::hotspot
