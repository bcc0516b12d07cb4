// The file of MEMSTAT_PROMETHEUS. Only inside run_exclusively.
#pragma once

#include "report/usage.hpp"

namespace memstat::dump {

// Rewrites it if that is due, and gives the uptime at which it next will be.
Nanoseconds refresh_metrics_file();

// node_exporter would serve an ended process's last figures for ever.
void remove_metrics_file();

}  // namespace memstat::dump
