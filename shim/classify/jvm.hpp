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

// Whose work the JVM is doing.
struct Call {
  // The outermost of the JVM's frames. Null where the block is not the JVM's.
  track::FrameRecord* entry = nullptr;
  // What called that. Null where it is not known.
  track::FrameRecord* caller = nullptr;
};

// Which of a site's blocks get a Java stack. It is the java_stack of the site's own account.
enum class StackWish : std::uint32_t { never, always, now_and_then, in_native_method };

// What generated code has called, where that came to a hook by a jump and so left no frame.
struct Callee {
  // The function behind a native method.
  os::Address function = 0;
  // Or else a function of the foreign API's.
  bool is_foreign = false;
};

// Unlike the others, this is called under no lock.
Callee callee_at(os::Address return_address);

// Once true, it stays so.
bool has_java_stacks();
StackWish stack_wish(const track::FrameRecord& site, const Call& call, track::TagCode tag);
// C++'s spelling of a JNI or JVMTI call.
bool is_interface_wrapper(track::FrameRecord& frame);

// Whether the module is the virtual machine itself.
bool is_part(os::Module& module);

// The rest are only about such modules.
// True where the JVM's memory cannot be told apart.
bool is_coarse();
bool has_frame_pointers(const os::Module& module);
// Whether no other function of the JVM's calls this one.
bool is_surely_entry(track::FrameRecord& frame);
// Whether other calls of the same entry might be for somebody else.
bool has_callers_to_tell_apart(const Call& call);
// Whether a library has asked, through JNI or JVMTI.
bool is_for_library(const Call& call);
bool is_allocator_wrapper(const track::FrameRecord& frame);
bool is_mapping_wrapper(track::FrameRecord& frame);
TagSource tag_source(track::FrameRecord& caller_of_malloc);
// Empty for a number that is no tag.
std::optional<track::CategoryId> category_of_tag(track::TagCode tag);
// Empty for a mapping that NMT does not count.
std::optional<MappingLabel> label_mapping(std::span<track::FrameRecord* const> stack, bool is_file);

}  // namespace memstat::classify::jvm
