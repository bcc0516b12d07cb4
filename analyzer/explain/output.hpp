#pragma once

#include "analyzer/explain/explain.hpp"
#include "report/sink.hpp"

namespace memstat {

// How much of a Java stack the text shows.
enum class Frames { around_own, all };

void write_explanation_text(std::span<const Snapshot> dumps, const Explanation& explanation, Frames frames,
                            const Sink& sink);
// Its keys are listed in docs/explain.md, and must keep their meaning.
void write_explanation_json(const Explanation& explanation, const Sink& sink);

}  // namespace memstat
