// The shim's end of report/query.hpp.
#pragma once

#include <csignal>

namespace memstat::dump {

// Tells analyzers which signal this process listens for. Call it once the handler is in place.
void announce_listener();

// False for a signal that is no query. Safe in a signal handler.
bool note_query(const siginfo_t& info);

// Also closes the answers that nobody came back for. Only inside run_exclusively.
void answer_queries();

void forget_queries_after_fork();

}  // namespace memstat::dump
