#include "shim/runtime/log.hpp"

#include <poll.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/sink.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>

#include "report/printable.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"
#include "shim/os/text.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::dump {
namespace {

// For some room, and for a whole text.
constexpr Nanoseconds kPatienceNs = kSecondNs;
constexpr Nanoseconds kLongestPrintNs = 5 * kSecondNs;

// spdlog's own sinks and formatter use stdio and local time, whose locks the interrupted host may hold.
class StandardErrorSink final : public spdlog::sinks::sink {
 public:
  void log(const spdlog::details::log_msg& message) override {
    const std::string text = printable({message.payload.data(), message.payload.size()});
    print(fmt::format("memstat: {}: {}\n", spdlog::level::to_string_view(message.level), text));
  }
  void flush() override {}
  void set_pattern(const std::string&) override {}
  void set_formatter(std::unique_ptr<spdlog::formatter>) override {}
};

constinit spdlog::logger* logger = nullptr;
constinit std::optional<os::FileIdentity> first_standard_error;

spdlog::level::level_enum to_spdlog(LogLevel level) {
  static_assert(static_cast<int>(LogLevel::off) == spdlog::level::off);
  return static_cast<spdlog::level::level_enum>(level);
}

// A write that blocks would hold the host up with its signals blocked. O_NONBLOCK on the host's own
// descriptor would change the host's writes too, so a terminal or a pipe is opened anew.
bool print_patiently(std::string_view text, Nanoseconds patience_ns) {
  struct stat status {};
  os::system_call(SYS_fstat, STDERR_FILENO, &status);
  int own = -1;
  if (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)) {
    os::FixedText<32> path(os::kOwnProc);
    own = os::open_own(path.add("/fd/2").c_str(), os::kToWriteStream | O_NOCTTY);
  }
  // Failing that, a piece of this size does not block once there is room.
  const std::size_t piece_bytes = own < 0 && S_ISCHR(status.st_mode) ? 1 : PIPE_BUF;
  const int descriptor = own < 0 ? STDERR_FILENO : own;
  const Nanoseconds end_ns = os::clock_ns() + kLongestPrintNs;
  for (Nanoseconds progress_ns = os::clock_ns(); !text.empty();) {
    const Nanoseconds wait_ns = std::min(progress_ns + patience_ns, end_ns) - os::clock_ns();
    pollfd wanted{descriptor, POLLOUT, 0};
    timespec timeout{wait_ns / kSecondNs, wait_ns % kSecondNs};
    if (wait_ns <= 0 || os::system_call(SYS_ppoll, &wanted, 1, &timeout, nullptr, 0) != 1) break;
    const long written = os::write_some(descriptor, text.substr(0, piece_bytes));
    if (written < 0 && written != -EAGAIN) break;
    if (written <= 0) continue;
    text.remove_prefix(written);
    progress_ns = os::clock_ns();
  }
  if (own >= 0) os::system_call(SYS_close, own);
  return text.empty();
}

}  // namespace

void open_log(LogLevel level) {
  first_standard_error = os::identify(STDERR_FILENO);
  if (logger == nullptr) logger = new spdlog::logger("memstat", std::make_shared<StandardErrorSink>());
  logger->set_level(to_spdlog(level));
  logger->set_error_handler([](const std::string&) {});
}

void log(LogLevel level, std::string_view message) {
  if (logger != nullptr) logger->log(to_spdlog(level), spdlog::string_view_t(message.data(), message.size()));
}

bool print(std::string_view text) {
  // A host that closes descriptor 2 can get the number back for a data file or a connection.
  if (os::identify(STDERR_FILENO) != first_standard_error) return false;
  static constinit std::atomic<bool> was_read{true};
  return was_read = print_patiently(text, was_read ? kPatienceNs : 10 * kMillisecondNs);
}

}  // namespace memstat::dump
