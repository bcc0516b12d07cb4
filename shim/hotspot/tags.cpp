#include "shim/hotspot/tags.hpp"

#include <algorithm>
#include <array>

#include "shim/classify/frames.hpp"
#include "shim/classify/jvm.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/os/system.hpp"

namespace memstat::hotspot {
namespace {

using classify::jvm::TagSource;

// Valid tags in every JDK, and a request that is like neither.
constexpr std::array<os::Address, 2> kProbeTags = {5, 7};
constexpr std::size_t kProbeBytes = 40;
constexpr std::size_t kLargestOverheadBytes = 64;

struct Probe {
  os::Address exit = 0;
  os::Caller seen{};
  std::size_t bytes = 0;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local Probe* running_probe = nullptr;

Probe call_with_tag(const TaggedAllocator& allocator, os::Address tag) {
  // Stands in for the NativeCallStack that some overloads take, which is read only after the allocation.
  static constexpr std::array<os::Address, 16> kEmptyStack{};
  static constexpr std::array<char, kProbeBytes> kText = {"Thirty-nine letters and then a null ..."};
  const os::Address stack = os::address_of(&kEmptyStack);
  Probe probe;
  running_probe = &probe;
  if (allocator.kind == TaggedAllocator::Kind::realloc) {
    os::call_abandonably(0, kProbeBytes, tag, stack, allocator.code.start, &probe.exit);
  } else {
    const os::Address first =
        allocator.kind == TaggedAllocator::Kind::strdup ? os::address_of(&kText) : kProbeBytes;
    os::call_abandonably(first, tag, stack, 0, allocator.code.start, &probe.exit);
  }
  running_probe = nullptr;
  return probe;
}

struct Finding {
  os::Address return_address = 0;
  TagSource source;
};

Finding probe(const TaggedAllocator& allocator) {
  const Probe first = call_with_tag(allocator, kProbeTags[0]);
  const Probe second = call_with_tag(allocator, kProbeTags[1]);
  if (first.seen.cursor.pc != second.seen.cursor.pc || first.bytes - kProbeBytes > kLargestOverheadBytes)
    return {};
  for (std::size_t index = 0; index < first.seen.registers.size(); ++index) {
    if ((first.seen.registers[index] & 0xff) == kProbeTags[0] &&
        (second.seen.registers[index] & 0xff) == kProbeTags[1]) {
      return {first.seen.cursor.pc,
              {static_cast<std::uint8_t>(index + 1), static_cast<std::uint8_t>(first.bytes - kProbeBytes)}};
    }
  }
  return {};
}

template <typename Accept>
TagSource first_finding(const LibJvm& jvm, Accept accept) {
  for (const TaggedAllocator& allocator : jvm.tagged_allocators.all()) {
    if (allocator.is_fragment) continue;
    const Finding finding = probe(allocator);
    if (finding.return_address != 0 && accept(allocator, finding.return_address)) return finding.source;
  }
  return {};
}

// The address returns from a call of some function of libjvm's, which came to us by jumps.
TagSource source_after_tail_call(const LibJvm& jvm, os::Address return_address) {
  const os::CallInstruction call = os::call_before(return_address);
  if (call.through_slot) return {};
  // A direct call of something without a symbol is one of the PLT: a plain malloc.
  if (call.target != 0 && jvm.module->symbols.function_at(call.target - jvm.module->bias).name.empty())
    return {};
  const bool names_allocator =
      std::ranges::any_of(jvm.tagged_allocators.all(),
                          [&](const TaggedAllocator& each) { return each.code.start == call.target; });
  return first_finding(jvm, [&](const TaggedAllocator& allocator, os::Address seen) {
    const bool is_callee = names_allocator ? allocator.code.start == call.target
                                           : allocator.kind == TaggedAllocator::Kind::malloc;
    return is_callee && os::is_abandonable_call_site(seen);
  });
}

}  // namespace

void answer_probe(const os::Caller& caller, std::size_t bytes) {
  if (running_probe == nullptr) return;
  running_probe->seen = caller;
  running_probe->bytes = bytes;
  os::abandon_call(running_probe->exit);
}

std::string_view tag_name(track::TagCode tag) {
  const LibJvm* jvm = libjvm();
  if (jvm == nullptr || tag == track::kNoTag) return {};
  // From JDK 21 each entry has the enumerator's name before the one to print.
  const Extent pairs = (*jvm)[JvmSymbol::tag_name_pairs];
  const Extent table = pairs ? pairs : (*jvm)[JvmSymbol::tag_names];
  const os::Address entry = table.start + (tag * (pairs ? 2 : 1) - 1) * sizeof(const char*);
  if (!table.contains(entry)) return {};
  const char* name = *reinterpret_cast<const char* const*>(entry);
  return jvm->module->placement.contains(os::address_of(name)) ? name : "";
}

track::TagCode tag_named(std::string_view name) {
  for (track::TagCode tag = 1; !tag_name(tag).empty(); ++tag) {
    if (tag_name(tag) == name) return tag;
  }
  return track::kNoTag;
}

}  // namespace memstat::hotspot

namespace memstat::classify::jvm {

TagSource tag_source(track::FrameRecord& caller_of_malloc) {
  using hotspot::TaggedAllocator;
  const hotspot::LibJvm* jvm = hotspot::libjvm();
  if (jvm == nullptr || !jvm->has_tags()) return {};
  const os::Address address = caller_of_malloc.address;
  const bool in_allocator =
      std::ranges::any_of(jvm->tagged_allocators.all(),
                          [&](const TaggedAllocator& each) { return each.code.contains(address - 1); });
  if (in_allocator) {
    const TagSource source = hotspot::first_finding(
        *jvm, [&](const TaggedAllocator&, os::Address seen) { return seen == address; });
    if (source.register_number != 0) return source;
  }
  return hotspot::source_after_tail_call(*jvm, address);
}

std::optional<track::CategoryId> category_of_tag(track::TagCode tag) {
  const std::string_view name = hotspot::tag_name(tag);
  return name.empty() ? std::nullopt : std::optional(track::category_named(name));
}

}  // namespace memstat::classify::jvm
