#include "analyzer/live/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "analyzer/live/screen.hpp"

namespace memstat {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

// A job in the background would write over the shell's prompt.
bool is_watched() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return is_drawable(STDERR_FILENO) && (foreground < 0 || foreground == getpgrp());
}

}  // namespace

Progress::Progress(std::string activity) : activity_(std::move(activity)) {}

Progress::~Progress() {
  if (shown_.count() > 0) std::fputs(kEraseLine, stderr);
}

void Progress::update() {
  const auto waited = std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - start_);
  if (waited == shown_ || !is_watched()) return;
  shown_ = waited;
  std::fputs(fmt::format("{}memstat: {}, {}s", kEraseLine, activity_, waited.count()).c_str(), stderr);
}

}  // namespace memstat
