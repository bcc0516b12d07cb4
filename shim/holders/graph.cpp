#include "shim/holders/graph.hpp"

#include <algorithm>
#include <bit>

#include "shim/libc/allocator_books.hpp"
#include "shim/os/text.hpp"

namespace memstat::holders {
namespace {

// Above those of Java's roots.
constexpr std::uint32_t kFirstNativeRoot = 1U << 31;
constexpr std::size_t kMostNoted = 1 << 18;
constexpr Address kAddressMask = (Address{1} << 48) - 1;

// glibc's lists point to the header of a free chunk, whose first word still belongs to the block before it.
bool is_next_chunk(const Block& block, Address pointer) {
  return block.backing == Backing::malloc &&
         pointer == block.start + os::chunk_bytes(block.bytes) - 2 * os::kChunkHeaderBytes;
}

// From the first of the queue on, the small blocks that have no page between them.
os::Span run_of_neighbours(std::span<const Block> blocks, std::span<const std::uint32_t> queue) {
  constexpr std::size_t kMostBytes = 64 << 10;
  constexpr std::size_t kPageBytes = os::PageCache::kPageBytes;
  os::Span run{blocks[queue.front()].start, blocks[queue.front()].start};
  for (const std::uint32_t index : queue) {
    const Block& block = blocks[index];
    if (block.bytes > kPageBytes || block.start - run.end >= kPageBytes || run.end - run.start > kMostBytes)
      break;
    run.end = block.end();
  }
  return run;
}

}  // namespace

Graph::Hit Graph::test(Address value) {
  tested_ = table_.find(value);
  if (tested_ == nullptr || tested_->origin == Origin::jvm) return Hit::none;
  return tested_->start == value ? Hit::start : Hit::inside;
}

void Graph::add_holder(BlockState state, std::uint32_t root) {
  traits_.push_back({.root = root, .is_awaiting = state == BlockState::awaiting_gc});
}

void Graph::note_sharing(Block& block, HolderId holder) const {
  const Traits& first = traits_[block.holder];
  const Traits& second = traits_[holder];
  if (first.root != second.root && !first.is_awaiting && !second.is_awaiting && !second.is_doubtful)
    block.is_shared = true;
}

void Graph::claim(HolderId holder, Evidence evidence) {
  Block& block = *tested_;
  if (evidence == block.evidence) note_sharing(block, holder);
  if (evidence <= block.evidence) return;
  block.evidence = evidence;
  block.holder = holder;
  block.is_shared = false;
}

void Graph::describe_java_holders(std::vector<Holder> holders) {
  holders_ = std::move(holders);
  if (holders_.empty()) {
    traits_.clear();
    native_holders_.clear();
    noted_.clear();
    for (Block& block : table_.blocks()) {
      block.evidence = Evidence::none;
      block.is_shared = false;
    }
  }
  for (std::size_t id = 0; id < holders_.size(); ++id) {
    traits_[id].is_doubtful = holders_[id].root == RootKind::cleaner;
  }
}

HolderId Graph::holder_for(const NativeRoot& root) {
  const auto [entry, is_new] = native_holders_.try_emplace({root.kind, root.name}, holders_.size());
  if (is_new) {
    const bool is_thread = root.kind == RootKind::thread;
    holders_.push_back({.holder = is_thread ? "its stack" : root.name,
                        .path = {root.name},
                        .root = root.kind,
                        .entries = {0}});
    const bool is_library = root.kind == RootKind::library && root.name != kJvmLibrary;
    traits_.push_back({kFirstNativeRoot + entry->second, false, is_library, !is_library});
  }
  return entry->second;
}

template <typename Visit>
void Graph::for_each_pointer(Address start, Address end, const Visit& visit) {
  constexpr std::size_t kCostOfRun = 64;
  if (deadline_.was_missed()) return;
  reader_.for_each_run(start, end, [this, &visit](std::span<const Address> words) {
    for (const Address word : words) {
      Block* block = table_.find(word & kAddressMask);
      if (block != nullptr && block->origin != Origin::jvm) visit(*block, word & kAddressMask);
    }
    return !deadline_.has_passed_after(words.size() + kCostOfRun);
  });
}

void Graph::note(const Block& block, HolderId holder) {
  noted_.push_back({static_cast<std::uint32_t>(&block - table_.blocks().data()), holder});
}

// True where the block has changed hands.
bool Graph::take(Block& block, HolderId holder, bool is_exact) {
  if (block.evidence != Evidence::none) {
    // What a dead object's block shares with a library stays after the collection.
    const bool outlives_collection = block.evidence == Evidence::native &&
                                     traits_[block.holder].is_awaiting && traits_[holder].is_library &&
                                     is_exact;
    if (is_exact) note_sharing(block, holder);
    if (!outlives_collection) return false;
  }
  // A JNIEnv or a JNI reference points into one of HotSpot's blocks, and from there to all the others.
  // A mapped file is so large that stale words point into it.
  const bool is_easily_hit = block.origin == Origin::unknown || block.backing == Backing::file;
  if (!is_exact && is_easily_hit && !traits_[holder].is_doubtful && !has_claimed_noted_ &&
      noted_.size() < kMostNoted) {
    note(block, holder);
    return false;
  }
  block.evidence = Evidence::native;
  block.holder = holder;
  block.is_followed = false;
  return true;
}

void Graph::scan(const NativeRoot& root) {
  const bool is_libc =
      root.kind == RootKind::library && os::starts_with_any(root.name, {"libc.so", "libc-2"});
  const HolderId holder = holder_for(root);
  for_each_pointer(root.start, root.end(), [&](Block& block, Address pointer) {
    if (!is_libc || !is_next_chunk(block, pointer)) take(block, holder, pointer == block.start);
  });
}

void Graph::scan_for_later(const NativeRoot& root) {
  const HolderId holder = holder_for(root);
  for_each_pointer(root.start, root.end(), [&](Block& block, Address pointer) {
    if (!block.is_unclaimed()) return;
    noted_.size() < kMostNoted ? note(block, holder)
                               : static_cast<void>(take(block, holder, pointer == block.start));
  });
}

void Graph::claim_noted() {
  has_claimed_noted_ = true;
  for (const Claim& claim : std::exchange(noted_, {})) {
    take(table_.blocks()[claim.block], claim.holder, false);
  }
}

void Graph::spread() {
  const std::span blocks = table_.blocks();
  // One level after another, in a single list: a block comes into it once.
  std::vector<std::uint32_t> queue;
  queue.reserve(blocks.size());
  const auto enqueue = [&](Block& block) {
    block.is_followed = true;
    if (block.backing != Backing::file) queue.push_back(&block - blocks.data());
  };
  for (Block& block : blocks) {
    if (block.evidence != Evidence::none && !block.is_followed) enqueue(block);
  }
  for (std::size_t level = 0; level < queue.size() && !deadline_.was_missed();) {
    const std::size_t level_end = queue.size();
    // In order of address, so that a page is read once; and held blocks before those that will go.
    if (level != 0) std::sort(queue.begin() + static_cast<std::ptrdiff_t>(level), queue.end());
    for (const bool awaiting : {false, true}) {
      Address read_end = 0;
      for (std::size_t at = level; at < level_end; ++at) {
        const Block& parent = blocks[queue[at]];
        const HolderId holder = parent.holder;
        if (traits_[holder].is_awaiting != awaiting) continue;
        if (parent.start >= read_end && !deadline_.was_missed()) {
          const os::Span run = run_of_neighbours(blocks, std::span(queue).subspan(at, level_end - at));
          if (run.end > parent.end()) read_end = reader_.expect(run);
        }
        for_each_pointer(parent.start, parent.end(), [&](Block& block, Address pointer) {
          if (take(block, holder, pointer == block.start)) enqueue(block);
        });
      }
    }
    level = level_end;
  }
}

void Graph::spread_again() {
  reader_.forget();
  for (Block& block : table_.blocks()) {
    block.is_followed = false;
  }
  spread();
}

std::uint32_t Graph::fingerprint_of(const Block& block) {
  constexpr std::size_t kBytesCompared = 128;
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  std::uint64_t hash = 0;
  if (block.backing != Backing::malloc || deadline_.has_passed_after(kBytesCompared)) return 0;
  reader_.for_each_run(block.start, std::min(block.end(), Address{block.start} + kBytesCompared),
                       [&](std::span<const Address> words) {
                         for (const Address word : words) {
                           hash = (std::rotl(hash, 1) ^ word) * kGoldenRatio;
                         }
                         return true;
                       });
  return hash >> (64 - Block::kHolderBits);
}

void Graph::remember_unclaimed_blocks() {
  for (Block& block : table_.blocks()) {
    if (block.is_unclaimed()) block.holder = fingerprint_of(block);
  }
}

void Graph::claim_changed_blocks() {
  const HolderId holder = holder_for({0, 0, RootKind::native_memory, "a thread that writes to it"});
  for (Block& block : table_.blocks()) {
    if (block.is_unclaimed() && block.holder != fingerprint_of(block) && !deadline_.was_missed())
      take(block, holder, true);
  }
  spread();
}

}  // namespace memstat::holders
