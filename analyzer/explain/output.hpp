#pragma once

#include "analyzer/explain/explain.hpp"
#include "report/sink.hpp"

namespace memstat {

void write_findings_text(std::span<const Snapshot> dumps, std::span<const Finding> findings,
                         const Sink& sink);
// Its keys are listed in docs/explain.md, and must keep their meaning.
void write_findings_json(std::span<const Snapshot> dumps, std::span<const Finding> findings,
                         const Sink& sink);

}  // namespace memstat
