// What the classifier asks about a JVM. hotspot/ answers. Called under the classifier's lock.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "shim/track/range_map.hpp"

namespace memstat::classify::jvm {

// Where a call of malloc or realloc shows the tag that HotSpot was given for the block.
struct TagSource {
  // An index into Caller::registers, plus one. 0: in none.
  std::uint8_t register_number = 0;
  std::uint8_t overhead_bytes = 0;
};

struct MappingLabel {
  track::CategoryId category = track::kUnknown;
  track::CommitRule rule = track::CommitRule::mapped_accessible;
};

// Whether the module is the virtual machine itself.
bool is_part(os::Module& module);

// The rest are only about such modules.
// True where the JVM's memory cannot be told apart.
bool is_coarse();
bool is_allocator_wrapper(const track::FrameRecord& frame);
bool is_mapping_wrapper(track::FrameRecord& frame);
TagSource tag_source(track::FrameRecord& caller_of_malloc);
// Empty for a number that is no tag.
std::optional<track::CategoryId> category_of_tag(track::TagCode tag);
// Empty for a mapping that NMT does not count.
std::optional<MappingLabel> label_mapping(std::span<track::FrameRecord* const> stack, bool is_file);

}  // namespace memstat::classify::jvm
