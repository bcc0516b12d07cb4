#pragma once

#include "report/sink.hpp"
#include "report/snapshot.hpp"

namespace memstat {

void write_json(const Snapshot& snapshot, const Sink& sink);

}  // namespace memstat
