// Gives each block to the first holder that reaches it, and follows pointers from block to block.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "shim/holders/block_table.hpp"
#include "shim/holders/roots.hpp"
#include "shim/os/deadline.hpp"
#include "shim/proc/memory_reader.hpp"

namespace memstat::holders {

class Graph : public hotspot::heap::Targets {
 public:
  // A claim that waits until better ones have had their turn.
  struct Claim {
    std::uint32_t block;
    HolderId holder;
  };

  Graph(BlockTable& table, os::Deadline& deadline) : table_(table), deadline_(deadline) {}

  // The Java heap comes first, and its holders are described once it is done.
  Hit test(Address value) override;
  void add_holder(BlockState state, std::uint32_t root) override;
  void claim(HolderId holder, Evidence evidence) override;
  // Where the walk failed and gives none, its claims are undone.
  void describe_java_holders(std::vector<Holder> holders);

  // Claims the blocks that the root points to.
  void scan(const NativeRoot& root);
  // Notes them, for claim_noted.
  void scan_for_later(const NativeRoot& root);
  void claim_noted();
  // Passes each claim on to all that the block leads to, nearest first.
  void spread();
  // Looks at the claimed blocks' contents anew.
  void spread_again();

  // Nobody writes to a lost block. One that changes between these calls is in use, or was freed and given out
  // again, which looks the same in the list.
  void remember_unclaimed_blocks();
  void claim_changed_blocks();

  const std::vector<Holder>& holders() const { return holders_; }
  bool has_skipped_swap() const { return reader_.has_skipped_swap(); }

 private:
  struct Traits {
    std::uint32_t root;
    bool is_awaiting = false;
    // A library's variables, but for libjvm's.
    bool is_library = false;
    // Its pointers may be stale, and so do not make a block shared.
    bool is_doubtful = false;
  };

  template <typename Visit>
  void for_each_pointer(Address start, Address end, const Visit& visit);
  std::uint32_t fingerprint_of(const Block& block);
  HolderId holder_for(const NativeRoot& root);
  bool take(Block& block, HolderId holder, bool is_exact);
  void note_sharing(Block& block, HolderId holder) const;
  void note(const Block& block, HolderId holder);

  BlockTable& table_;
  os::Deadline& deadline_;
  os::WordReader reader_;
  std::vector<Holder> holders_;
  std::vector<Traits> traits_;
  std::map<std::pair<RootKind, std::string>, HolderId> native_holders_;
  std::vector<Claim> noted_;
  bool has_claimed_noted_ = false;
  Block* tested_ = nullptr;
};

}  // namespace memstat::holders
