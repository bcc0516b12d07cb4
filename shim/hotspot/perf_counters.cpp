// The layout is PerfDataPrologue and PerfDataEntry of perfMemory.hpp, which jstat's readers have fixed since
// JDK 5.
#include "shim/hotspot/perf_counters.hpp"

#include <cstring>
#include <vector>

#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/vm_values.hpp"
#include "shim/os/files.hpp"

namespace memstat::hotspot {
namespace {

struct Prologue {
  std::uint32_t magic;
  std::uint8_t byte_order;
  std::uint8_t major_version;
  std::uint8_t minor_version;
  std::uint8_t accessible;
  std::uint32_t used_bytes;
  std::uint32_t overflow_bytes;
  std::int64_t modified;
  std::uint32_t first_entry;
  std::uint32_t entry_count;
};

struct Entry {
  std::uint32_t length;
  std::uint32_t name_offset;
  std::uint32_t vector_length;
  char type;
  std::uint8_t flags;
  std::uint8_t units;
  std::uint8_t variability;
  std::uint32_t data_offset;
};

constexpr std::uint32_t kMagic = 0xc0c0feca;
constexpr std::uint32_t kLargestBytes = 2 << 20;

os::Address static_pointer(std::string_view type, std::string_view field) {
  return vm_structs::static_value<os::Address>(type, field).value_or(0);
}

}  // namespace

PerfCounters read_perf_counters() {
  // The JVM unmaps them as it shuts down, so they are copied through the kernel.
  const os::Address start = static_pointer("PerfMemory", "_start");
  const Prologue prologue = os::read_memory<Prologue>(start).value_or(Prologue{});
  if (prologue.magic != kMagic || prologue.major_version != 2 || prologue.used_bytes > kLargestBytes)
    return {};
  std::vector<unsigned char> memory(prologue.used_bytes);
  if (!os::read_memory(start, memory.data(), memory.size())) return {};

  PerfCounters counters;
  Entry entry{};
  for (std::size_t at = prologue.first_entry; at + sizeof entry <= memory.size(); at += entry.length) {
    std::memcpy(&entry, &memory[at], sizeof entry);
    if (entry.length < sizeof entry) break;
    std::int64_t value = 0;
    if (entry.type != 'J' || entry.vector_length != 0 ||
        at + entry.data_offset + sizeof value > memory.size())
      continue;
    std::memcpy(&value, &memory[at + entry.data_offset], sizeof value);
    counters.emplace(os::string_at(memory, at + entry.name_offset), value);
  }
  return counters;
}

std::string describe_jvm() {
  const LibJvm* jvm = libjvm();
  if (jvm == nullptr) return {};
  if (!jvm->is_hotspot()) return "a JVM other than HotSpot";
  const os::Address text = static_pointer("Abstract_VM_Version", "_s_internal_vm_info_string");
  if (!jvm->module->placement.contains(text)) return "HotSpot";
  const std::string_view description = reinterpret_cast<const char*>(text);
  return std::string(description.substr(0, description.find(" for ")));
}

}  // namespace memstat::hotspot
