#include "analyzer/live/interruption.hpp"

#include <csignal>

namespace memstat {
namespace {

volatile std::sig_atomic_t received_signal = 0;

}  // namespace

void run_interruptibly(const std::function<void()>& work) {
  for (int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
    // nohup's choice stands.
    if (std::signal(signal, [](int number) { received_signal = number; }) == SIG_IGN)
      std::signal(signal, SIG_IGN);
  }
  try {
    work();
  } catch (...) {
    if (received_signal == 0) throw;
  }
  if (received_signal == 0) return;
  std::signal(received_signal, SIG_DFL);
  std::raise(received_signal);
}

void throw_if_interrupted() {
  if (received_signal != 0) throw Interrupted();
}

}  // namespace memstat
