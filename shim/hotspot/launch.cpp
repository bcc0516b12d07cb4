#include "shim/hotspot/launch.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/vm_values.hpp"

namespace memstat::hotspot {
namespace {

using vm_structs::flag_value;

constexpr std::size_t kMaxCommandBytes = 1024;
constexpr std::string_view kJar = ".jar";

constexpr auto kCollectors = std::to_array<std::pair<const char*, const char*>>({
    {"UseG1GC", "G1"},
    {"UseParallelGC", "Parallel"},
    {"UseZGC", "ZGC"},
    {"UseShenandoahGC", "Shenandoah"},
    {"UseConcMarkSweepGC", "CMS"},
    {"UseEpsilonGC", "Epsilon"},
});

// The launcher's sun.java.command: the class or jar, and then the arguments, which must not reach a dump.
std::optional<std::string> read_main() {
  const std::optional<os::Address> start =
      vm_structs::static_value<os::Address>("Arguments", "_java_command");
  if (!start) return std::nullopt;
  std::string command;
  while (command.size() < kMaxCommandBytes) {
    const char character = os::read_memory<char>(*start + command.size()).value_or('\0');
    // Only a path can hold a space, and a class's name has no leading slash.
    const bool in_path = command.starts_with('/') && !command.ends_with(kJar);
    if (character == '\0' || (character == ' ' && !in_path)) break;
    command += character;
  }
  if (!command.ends_with(kJar)) command.resize(std::min(command.size(), command.find(' ')));
  return command.substr(command.rfind('/') + 1);
}

std::optional<Count> read_processors(const LibJvm& jvm) {
  const Extent count = jvm[JvmSymbol::initial_processor_count];
  const int processors = count.size == sizeof(int) ? os::read_memory<int>(count.start).value_or(0) : 0;
  if (processors > 0) return processors;
  // A stripped libjvm has only the flag.
  const int given = flag_value<int>("ActiveProcessorCount").value_or(0);
  return given > 0 ? std::optional<Count>(given) : std::nullopt;
}

}  // namespace

void describe_launch(ProcessInfo& process) {
  const LibJvm* jvm = libjvm();
  if (jvm == nullptr || vm_structs::static_value<os::Address>("Universe", "_collectedHeap").value_or(0) == 0)
    return;
  process.main = read_main();
  process.processors = read_processors(*jvm);
  // JDK 8 falls back on Serial without setting its flag.
  process.collector = "Serial";
  for (const auto& [flag, name] : kCollectors) {
    if (flag_value<bool>(flag).value_or(false)) process.collector = name;
  }
}

}  // namespace memstat::hotspot
