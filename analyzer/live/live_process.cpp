#include "analyzer/live/live_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <random>
#include <thread>

#include "analyzer/live/interruption.hpp"
#include "analyzer/live/progress.hpp"
#include "analyzer/read/json_reader.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// An answer is sealed once it is whole. Until then its descriptor may still move, and the number be reused.
std::optional<std::string> read_if_sealed(const fs::path& link) {
  int descriptor = open(link.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor < 0) return std::nullopt;
  std::optional<std::string> text;
  if (int seals = fcntl(descriptor, F_GET_SEALS); seals > 0 && (seals & F_SEAL_WRITE) != 0) {
    text = read_whole(fmt::format("/proc/self/fd/{}", descriptor));
  }
  close(descriptor);
  return text;
}

}  // namespace

LiveProcess::LiveProcess(pid_t pid) : process_(pid), settings_(find_listener()) {
  // Without room in the queue, the kernel delivers the signal but drops the query.
  if (process_.status("SigQ:").ends_with("/0")) {
    process_.fail(
        fmt::format("its limit on pending signals is 0, so it cannot be asked; `kill -{} {}` writes a dump",
                    settings_.signal, pid));
  }
  last_query_.client = std::random_device()();
}

LiveProcess::~LiveProcess() {
  if (last_query_.kind == QueryKind::release) return;
  try {
    send({.kind = QueryKind::release, .client = last_query_.client});
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the answer went with the process
  }
}

Settings LiveProcess::find_listener() const {
  const MappedFiles files = process_.mapped_files();
  const std::optional<Settings>& settings = files.listener;
  const bool is_caught = settings && process_.catches(settings->signal);
  process_.check_alive();
  if (is_caught) return *settings;
  if (settings) process_.fail(fmt::format("it no longer handles its dump signal, {}", settings->signal));
  if (files.has_memstat()) {
    process_.fail(
        "libmemstat.so is loaded but listens for no signal: MEMSTAT_SIGNAL is none, it is still starting, or "
        "it was only inspected");
  }
  process_.fail(
      "libmemstat.so is not loaded; start the program with `memstat run` or LD_PRELOAD, or enter a running "
      "JVM with `memstat inspect` or `memstat attach`");
}

void LiveProcess::send(const Query& query) const {
  if (sigqueue(process_.pid(), find_listener().signal, std::bit_cast<sigval>(encode_query(query))) == 0)
    return;
  std::string cause = std::strerror(errno);
  process_.check_alive();
  process_.fail("cannot signal it: " + cause);
}

std::optional<std::string> LiveProcess::find_answer(const Query& query) const {
  std::string wanted = "/memfd:" + answer_name(query);
  std::error_code error;
  fs::directory_iterator link(process_ / "fd", error);
  if (error == std::errc::permission_denied) {
    process_.check_alive();
    process_.fail(fmt::format("cannot list its descriptors; {}", kAccessHint));
  }
  for (; !error && link != fs::directory_iterator(); link.increment(error)) {
    std::error_code closed;
    if (!fs::read_symlink(*link, closed).native().starts_with(wanted)) continue;
    if (auto text = read_if_sealed(*link)) return text;
  }
  return std::nullopt;
}

Snapshot LiveProcess::ask(QueryKind kind, std::chrono::milliseconds timeout) {
  last_query_.kind = kind;
  ++last_query_.sequence;
  const Clock::time_point start = Clock::now();
  const bool has_search = kind == QueryKind::holders || kind == QueryKind::saved_holders;
  Progress progress(fmt::format("process {} is {}", process_.pid(),
                                has_search ? "being searched for holders" : "being asked for a dump"));
  // The kernel drops a signal while one like it is pending, so ask again; the shim answers a query once.
  for (Clock::duration waited{}, next_send{}; waited < timeout; waited = Clock::now() - start) {
    if (waited >= next_send) {
      send(last_query_);
      next_send = 2 * waited + 500ms;
    }
    std::this_thread::sleep_for(std::min<Clock::duration>(2ms + waited / 4, 100ms));
    if (auto answer = find_answer(last_query_)) {
      if (answer->empty()) process_.fail("it could not write its answer; see its log");
      return read_json(*answer);
    }
    process_.check_alive();
    throw_if_interrupted();
    progress.update();
  }
  process_.fail(fmt::format(
      "no answer in {}: {}", format_duration(std::chrono::nanoseconds(timeout).count()),
      process_.is_stopped() ? "it is stopped" : "it may be busy, out of descriptors or blocking its signal"));
}

}  // namespace memstat
