#include "shim/hotspot/sizing.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "report/units.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/perf_counters.hpp"
#include "shim/hotspot/vm_values.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"

namespace memstat::hotspot {
namespace {

using os::Address;
using vm_structs::flag_value;
using vm_structs::static_value;

constexpr Bytes kWordBytes = sizeof(Address);

// HotSpot writes "no limit" as a number near 2^64, and "the default" as 0.
std::optional<Bytes> size_flag(std::string_view name, Bytes unit_bytes = 1) {
  const std::uint64_t value = flag_value<std::uint64_t>(name).value_or(0);
  if (value == 0 || value >= (std::uint64_t{1} << 50) / unit_bytes) return std::nullopt;
  return static_cast<Bytes>(value) * unit_bytes;
}

// The flag's own origin does not tell: the JVM counts rounding it as setting it.
std::optional<bool> is_max_heap_given() {
  const auto arguments = static_value<Address>("Arguments", "_jvm_args_array");
  const auto count = static_value<int>("Arguments", "_num_jvm_args");
  if (!arguments || !count) return std::nullopt;
  for (int index = 0; index < *count; ++index) {
    const Address text = os::read_memory<Address>(*arguments + index * sizeof(Address)).value_or(0);
    for (const std::string_view flag : {"-Xmx", "-XX:MaxHeapSize="}) {
      std::string start(flag.size(), '\0');
      if (os::read_memory(text, start.data(), start.size()) && start == flag) return true;
    }
  }
  return false;
}

// The sum of jstat's S0U, S1U, EU and OU.
std::optional<Bytes> read_heap_used_bytes() {
  Bytes bytes = 0;
  for (const auto& [name, value] : read_perf_counters()) {
    if (name.starts_with("sun.gc.generation.") && name.ends_with(".used")) bytes += value;
  }
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

// The JVM's own functions, which NMT calls too. Each loads a counter that lives as long as the process, and
// takes no lock.
template <typename... Arguments>
Bytes call(Extent function, Arguments... arguments) {
  return static_cast<Bytes>(reinterpret_cast<std::size_t (*)(Arguments...)>(function.start)(arguments...));
}

std::optional<MetaspaceUsage> usage_of(Bytes reserved_bytes, Bytes committed_bytes, Bytes used_bytes) {
  if (reserved_bytes == 0) return std::nullopt;
  return MetaspaceUsage{.reserved_bytes = reserved_bytes,
                        .committed_bytes = committed_bytes,
                        .used_bytes = used_bytes,
                        .waste_bytes = std::max<Bytes>(0, committed_bytes - used_bytes)};
}

// From JDK 16.
std::optional<MetaspaceUsage> usage_by_counters(const LibJvm& jvm, JvmSymbol reserved, JvmSymbol committed,
                                                JvmSymbol used) {
  if (!jvm[reserved] || !jvm[committed] || !jvm[used]) return std::nullopt;
  return usage_of(call(jvm[reserved]) * kWordBytes, call(jvm[committed]) * kWordBytes,
                  call(jvm[used]) * kWordBytes);
}

// Before it. The values are those of Metaspace::MetadataType.
enum MetadataType { kClassType, kNonClassType };

std::optional<MetaspaceUsage> usage_by_type(const LibJvm& jvm, MetadataType type) {
  using enum JvmSymbol;
  for (const auto& [reserved, committed, used] :
       {std::array{metaspace_reserved_8, metaspace_committed_8, metaspace_used_8},
        std::array{metaspace_reserved_11, metaspace_committed_11, metaspace_used_11}}) {
    if (!jvm[reserved] || !jvm[committed] || jvm[used].size != 2 * sizeof(Bytes)) continue;
    return usage_of(call(jvm[reserved], type), call(jvm[committed], type),
                    os::load<Bytes>(jvm[used].start + type * sizeof(Bytes)) * kWordBytes);
  }
  return std::nullopt;
}

}  // namespace

std::optional<JvmSizing> read_sizing() {
  const std::optional<Bytes> max_heap_bytes = size_flag("MaxHeapSize");
  if (!max_heap_bytes || static_value<Address>("Universe", "_collectedHeap").value_or(0) == 0)
    return std::nullopt;
  return JvmSizing{.max_heap_bytes = *max_heap_bytes,
                   .max_heap_was_given = is_max_heap_given(),
                   .initial_heap_bytes = size_flag("InitialHeapSize"),
                   .heap_used_bytes = read_heap_used_bytes(),
                   // By default, direct buffers may take as much again as the heap.
                   .max_direct_bytes = size_flag("MaxDirectMemorySize").value_or(*max_heap_bytes),
                   .max_metaspace_bytes = size_flag("MaxMetaspaceSize"),
                   .max_code_cache_bytes = size_flag("ReservedCodeCacheSize"),
                   .thread_stack_bytes = size_flag("ThreadStackSize", kKB),
                   .always_pre_touch = flag_value<bool>("AlwaysPreTouch"),
                   .container_support = flag_value<bool>("UseContainerSupport")};
}

void add_metaspace_usage(Category& category) {
  using enum JvmSymbol;
  const LibJvm* jvm = libjvm();
  if (jvm == nullptr) return;
  // It is made last, and the counters need it.
  if (jvm->pointer_in(metadata_context) != 0) {
    category.metadata = usage_by_counters(*jvm, metadata_reserved, metadata_committed, metadata_used);
    category.class_space =
        usage_by_counters(*jvm, class_space_reserved, class_space_committed, class_space_used);
  } else {
    category.metadata = usage_by_type(*jvm, kNonClassType);
    category.class_space = usage_by_type(*jvm, kClassType);
  }
}

}  // namespace memstat::hotspot
