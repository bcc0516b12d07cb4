#include "shim/runtime/log.hpp"

#include <poll.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/sink.h>
#include <unistd.h>

#include <climits>

#include "report/printable.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"

namespace memstat::dump {
namespace {

constexpr int kPatienceMs = 1000;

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

}  // namespace

void open_log(LogLevel level) {
  first_standard_error = os::identify(STDERR_FILENO);
  logger = new spdlog::logger("memstat", std::make_shared<StandardErrorSink>());
  logger->set_level(to_spdlog(level));
  logger->set_error_handler([](const std::string&) {});
}

void log(LogLevel level, std::string_view message) {
  if (logger != nullptr) logger->log(to_spdlog(level), spdlog::string_view_t(message.data(), message.size()));
}

bool print(std::string_view text) {
  // A host that closes descriptor 2 can get the number back for a data file or a connection.
  if (os::identify(STDERR_FILENO) != first_standard_error) return false;
  // A piece of this size does not block once a pipe has room.
  for (; !text.empty(); text.remove_prefix(std::min<std::size_t>(text.size(), PIPE_BUF))) {
    pollfd wanted{STDERR_FILENO, POLLOUT, 0};
    if (os::system_call(SYS_poll, &wanted, 1, kPatienceMs) != 1) return false;
    if (os::write_all(STDERR_FILENO, text.substr(0, PIPE_BUF)) != 0) return false;
  }
  return true;
}

}  // namespace memstat::dump
