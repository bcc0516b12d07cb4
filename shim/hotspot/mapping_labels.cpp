// What a reservation of HotSpot's is for, told by the names of the functions that make it. Its tag cannot be
// used: NMT is told that afterwards, and only when it is on.
#include <array>

#include "shim/classify/frames.hpp"
#include "shim/classify/jvm.hpp"
#include "shim/hotspot/tags.hpp"
#include "shim/os/text.hpp"

namespace memstat::classify::jvm {
namespace {

using track::CommitRule;

struct LabelRule {
  // Matched against the mangled name, from its first identifier on.
  std::string_view pattern;
  // Empty: NMT does not count it.
  std::string_view category;
  CommitRule commit = CommitRule::mapped_accessible;
};

constexpr std::string_view kArchive = category::kSharedClassSpace;

// These win from anywhere in the stack.
constexpr auto kOuterRules = std::to_array<LabelRule>({
    {"*reserve_address_space_for_archives*", kArchive, CommitRule::awaiting_split},
});

// The innermost frame that matches one of these decides.
constexpr auto kRules = std::to_array<LabelRule>({
    {"FileMapInfo*", kArchive},
    {"*compressed_klass_ptrs*", category::kClass},
    {"*for_compressed_classes*", category::kClass},
    {"CompressedKlassPointers*", category::kClass},
    {"MetaspaceShared*", kArchive},
    {"AOTMetaspace*", kArchive},
    {"*VirtualSpaceNode*", category::kMetaspace},
    {"*VirtualSpaceList*", category::kMetaspace},
    {"Metaspace17global_initialize*", category::kClass},
    {"CodeCache*", category::kCode},
    {"CodeHeap*", category::kCode},
    {"ReservedCodeSpace*", category::kCode},
    {"CodeMemoryReserver*", category::kCode},
    {"ReservedHeapSpace*", category::kJavaHeap},
    {"HeapReserver*", category::kJavaHeap},
    {"Universe12reserve_heap*", category::kJavaHeap},
    {"?VirtualMemory*", category::kJavaHeap, CommitRule::never},
    {"G1*", category::kGc},
    {"PS*", category::kGc},
    {"Par*", category::kGc},
    {"CMS*", category::kGc},
    {"ConcurrentMark*", category::kGc},
    {"Z*", category::kGc},
    {"X*", category::kGc},
    {"Shenandoah*", category::kGc},
    {"Serial*", category::kGc},
    {"Epsilon*", category::kGc},
    {"*CardTable*", category::kGc},
    {"*BlockOffset*", category::kGc},
    {"ObjectStartArray*", category::kGc},
    {"*CollectedHeap*", category::kGc},
    {"Universe15initialize_heap*", category::kGc},
    {"SafepointMechanism*", category::kSafepoint},
    {"PerfMemory*", category::kInternal},
    {"initialize_assert_poison*", category::kInternal},
    {"Jfr*", category::kTracing},
    {"os4init*", ""},
    {"os6init_2*", ""},
});

// "_ZN2os6mallocEm" gives "os6mallocEm".
std::string_view from_first_identifier(std::string_view name) {
  if (!name.starts_with("_Z")) return name;
  return name.substr(
      std::min(name.size(), name.find_first_not_of("0123456789", name.find_first_of("123456789"))));
}

const LabelRule* find_rule(std::span<const LabelRule> rules, std::span<FrameRecord* const> stack) {
  for (FrameRecord* frame : stack) {
    const std::string_view name = from_first_identifier(function_of(*frame));
    for (const LabelRule& rule : rules) {
      if (os::matches_pattern(rule.pattern, name)) return &rule;
    }
  }
  return nullptr;
}

}  // namespace

bool is_mapping_wrapper(FrameRecord& frame) {
  const std::string_view name = from_first_identifier(function_of(frame));
  const bool is_os_layer = name.starts_with("os") && name.size() > 2 && os::is_digit(name[2]);
  return (is_os_layer && !os::starts_with_any(name, {"os4init", "os6init_2"})) ||
         os::starts_with_any(name, {"anon_mmap", "ReservedSpace", "MemoryReserver", "reserve_memory",
                                    "attempt_map_or", "map_or_reserve"});
}

std::optional<MappingLabel> label_mapping(std::span<FrameRecord* const> stack, bool is_file) {
  if (is_coarse()) return std::nullopt;
  const LabelRule* rule = find_rule(kOuterRules, stack);
  if (rule == nullptr) rule = find_rule(kRules, stack);
  if (rule == nullptr) return is_file ? std::nullopt : std::optional(MappingLabel{});
  if (rule->category.empty()) return std::nullopt;
  // Before JDK 16, metaspace was filed under Class.
  const bool is_class =
      rule->category == category::kMetaspace && hotspot::tag_named(category::kMetaspace) == track::kNoTag;
  return MappingLabel{track::category_named(is_class ? category::kClass : rule->category), rule->commit};
}

}  // namespace memstat::classify::jvm
