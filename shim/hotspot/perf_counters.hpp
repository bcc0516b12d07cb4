// The counters that jstat reads. They allocate, so they are not for hooks.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace memstat::hotspot {

using PerfCounters = std::map<std::string, std::int64_t, std::less<>>;

// The numeric counters, by name. Empty without HotSpot, and under -XX:-UsePerfData.
PerfCounters read_perf_counters();

// Such as "OpenJDK 64-Bit Server VM (21.0.10+7)". Empty without a JVM.
std::string describe_jvm();

}  // namespace memstat::hotspot
