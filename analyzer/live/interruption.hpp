// Turns the signals that would end the analyzer into an exception, so that destructors restore the terminal
// and release the process's answer.
#pragma once

#include <functional>

namespace memstat {

struct Interrupted {};

// Runs `work`. If SIGINT, SIGTERM, SIGHUP, SIGQUIT or SIGPIPE came meanwhile, then dies of it, as a shell
// expects.
void run_interruptibly(const std::function<void()>& work);

void throw_if_interrupted();

}  // namespace memstat
