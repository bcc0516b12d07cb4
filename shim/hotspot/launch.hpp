// How the JVM was started, as far as that tells two runs or two JVMs apart.
#pragma once

#include "report/snapshot.hpp"

namespace memstat::hotspot {

// Fills in the main class, the processors and the collector. Not for hooks.
void describe_launch(ProcessInfo& process);

}  // namespace memstat::hotspot
