#pragma once

#include <span>
#include <string>

#include "report/sink.hpp"
#include "report/snapshot.hpp"

namespace memstat {

struct MetricSource {
  // The value of the `process` label, which keeps the series of several processes apart. Empty: no such
  // label.
  std::string process;
  const Snapshot& snapshot;
};

// Gauges in Prometheus's text format, without sample timestamps, which node_exporter refuses.
void write_prometheus(std::span<const MetricSource> sources, const Sink& sink);

}  // namespace memstat
