#include "shim/hotspot/libjvm.hpp"

#include <algorithm>
#include <atomic>

#include "shim/classify/jvm.hpp"
#include "shim/os/text.hpp"

namespace memstat::hotspot {
namespace {

using Kind = TaggedAllocator::Kind;

constexpr auto kSymbolNames = std::to_array<std::string_view>({
#define JVM_SYMBOL(name, mangled) mangled,
#include "shim/hotspot/symbols.def"
#undef JVM_SYMBOL
});

// The tag's type, which differs between versions, comes after these in each name.
constexpr auto kAllocatorPrefixes = std::to_array<std::string_view>(
    {"_ZN2os6mallocEm", "_ZN2os7reallocEPvm", "_ZN2os6strdupEPKc", "_ZN2os16strdup_check_oomEPKc"});
constexpr std::array kAllocatorKinds = {Kind::malloc, Kind::realloc, Kind::strdup, Kind::strdup};

constexpr auto kWrapperPrefixes = std::to_array<std::string_view>({
    "_Z12AllocateHeap",
    "_Z14ReallocateHeap",
    "_ZN8CHeapObj",
    "_ZN12CHeapObjBase",
    "_ZN11JfrCHeapObj",
    "_ZN11ResourceObjnw",
    "_ZN6AnyObjnw",
    "_ZN10NMTPreInit",
    "_ZN20NMTPreInitAllocation",
    "_ZN27GrowableArrayCHeapAllocator8allocate",
    "_ZN20GenericGrowableArray12raw_allocate",
    "_ZN5Chunknw",
    "_ZN9ChunkPool8allocate",
    "_ZN9ChunkPool14allocate_chunk",
    "_ZN5Arena4grow",
});

constexpr auto kAllPrefixes = [] {
  std::array<std::string_view, kSymbolNames.size() + kAllocatorPrefixes.size() + kWrapperPrefixes.size()> all;
  auto next = std::ranges::copy(kSymbolNames, all.begin()).out;
  next = std::ranges::copy(kAllocatorPrefixes, next).out;
  std::ranges::copy(kWrapperPrefixes, next);
  return all;
}();

constinit LibJvm the_libjvm;
constinit std::atomic<bool> is_known{false};

void read_symbols(os::Module& module) {
  the_libjvm.module = &module;
  module.symbols.for_each_starting_with(kAllPrefixes, [&](std::size_t index, const os::Symbol& symbol) {
    const Extent extent{module.bias + symbol.start, symbol.size};
    if (index < kSymbolNames.size()) {
      if (symbol.name == kSymbolNames[index]) the_libjvm.symbols[index] = extent;
      return;
    }
    the_libjvm.allocator_wrappers.add(extent);
    index -= kSymbolNames.size();
    if (index < kAllocatorKinds.size()) {
      the_libjvm.tagged_allocators.add({kAllocatorKinds[index], extent, os::contains(symbol.name, ".")});
    }
  });
  is_known = true;
}

}  // namespace

const LibJvm* libjvm() {
  return is_known.load(std::memory_order_acquire) && the_libjvm.module->loaded ? &the_libjvm : nullptr;
}

}  // namespace memstat::hotspot

namespace memstat::classify::jvm {

bool is_part(os::Module& module) {
  if (module.file_name == "libjvm.so") {
    if (!hotspot::is_known) hotspot::read_symbols(module);
    return &module == hotspot::the_libjvm.module || !hotspot::the_libjvm.is_hotspot();
  }
  // OpenJ9 is spread over many libraries.
  return hotspot::is_known && !hotspot::the_libjvm.is_hotspot() &&
         os::starts_with_any(module.file_name, {"libj9", "libomr"});
}

bool is_coarse() {
  return !hotspot::the_libjvm.has_tags();
}

bool is_allocator_wrapper(const track::FrameRecord& frame) {
  return std::ranges::any_of(hotspot::the_libjvm.allocator_wrappers.all(),
                             [&](const hotspot::Extent& code) { return code.contains(frame.address - 1); });
}

}  // namespace memstat::classify::jvm
