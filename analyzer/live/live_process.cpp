#include "analyzer/live/live_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

#include "analyzer/live/interruption.hpp"
#include "analyzer/read/json_reader.hpp"
#include "report/strings.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::string_view kAccessHint = "run as the user of that process, or as root with CAP_SYS_PTRACE";

// A line of /proc/PID/status, without its name.
std::string status_field(const fs::path& proc, std::string_view name) {
  std::ifstream status(proc / "status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name)) return std::string(trim(line.substr(name.size())));
  }
  return "";
}

bool catches(const fs::path& proc, int signal) {
  return (std::strtoull(status_field(proc, "SigCgt:").c_str(), nullptr, 16) >> (signal - 1) & 1) != 0;
}

// An answer is sealed once it is whole. Until then its descriptor may still move, and the number be reused.
std::optional<std::string> read_if_sealed(const fs::path& link) {
  int descriptor = open(link.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor < 0) return std::nullopt;
  std::optional<std::string> text;
  if (int seals = fcntl(descriptor, F_GET_SEALS); seals > 0 && (seals & F_SEAL_WRITE) != 0) {
    std::ostringstream content;
    content << std::ifstream(fmt::format("/proc/self/fd/{}", descriptor)).rdbuf();
    text = std::move(content).str();
  }
  close(descriptor);
  return text;
}

}  // namespace

LiveProcess::LiveProcess(pid_t pid)
    : pid_(pid), proc_(fmt::format("/proc/{}", pid)), start_time_(start_time()) {
  if (!start_time_) fail("no such process");
  settings_ = find_listener();
  // Without room in the queue, the kernel delivers the signal but drops the query.
  if (status_field(proc_, "SigQ:").ends_with("/0")) {
    fail(fmt::format("its limit on pending signals is 0, so it cannot be asked; `kill -{} {}` writes a dump",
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

void LiveProcess::fail(std::string_view cause) const {
  throw InputError(fmt::format("process {}: {}", pid_, cause));
}

std::optional<std::string> LiveProcess::start_time() const {
  std::string stat;
  std::getline(std::ifstream(proc_ / "stat"), stat, '\0');
  // The name before the fields can hold anything.
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string field;
  if (!(fields >> field) || field == "Z" || field == "X") return std::nullopt;
  constexpr int kStateField = 3;
  constexpr int kStartTimeField = 22;
  for (int number = kStateField; number < kStartTimeField; ++number) {
    fields >> field;
  }
  return field;
}

void LiveProcess::check_alive() const {
  // A process that is on its way out gives up its memory first.
  if (start_time() != start_time_ || status_field(proc_, "VmSize:").empty())
    throw ProcessEnded(fmt::format("process {} has ended", pid_));
}

Settings LiveProcess::find_listener() const {
  std::ifstream maps(proc_ / "maps");
  if (!maps && errno == EACCES) {
    check_alive();
    fail(fmt::format("permission denied; {}", kAccessHint));
  }
  std::optional<Settings> settings;
  bool has_shim = false;
  for (std::string line; !settings && std::getline(maps, line);) {
    settings = read_listener(line);
    has_shim = has_shim || line.find("/libmemstat.so") != std::string::npos;
  }
  bool is_caught = settings && catches(proc_, settings->signal);
  check_alive();
  if (is_caught) return *settings;
  if (settings) fail(fmt::format("it no longer handles its dump signal, {}", settings->signal));
  if (has_shim)
    fail(
        "libmemstat.so is loaded but listens for no signal: MEMSTAT_SIGNAL is none, or it is still starting");
  fail("libmemstat.so is not loaded; start the program with `memstat run` or LD_PRELOAD");
}

void LiveProcess::send(const Query& query) const {
  if (sigqueue(pid_, find_listener().signal, std::bit_cast<sigval>(encode_query(query))) == 0) return;
  std::string cause = std::strerror(errno);
  check_alive();
  fail("cannot signal it: " + cause);
}

std::optional<std::string> LiveProcess::find_answer(const Query& query) const {
  std::string wanted = "/memfd:" + answer_name(query);
  std::error_code error;
  fs::directory_iterator link(proc_ / "fd", error);
  if (error == std::errc::permission_denied) {
    check_alive();
    fail(fmt::format("cannot list its descriptors; {}", kAccessHint));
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
  // The kernel drops a signal while one like it is pending, so ask again; the shim answers a query once.
  for (Clock::duration waited{}, next_send{}; waited < timeout; waited = Clock::now() - start) {
    if (waited >= next_send) {
      send(last_query_);
      next_send = 2 * waited + 500ms;
    }
    std::this_thread::sleep_for(std::min<Clock::duration>(2ms + waited / 4, 100ms));
    if (auto answer = find_answer(last_query_)) {
      if (answer->empty()) fail("it could not write its answer; see its log");
      return read_json(*answer);
    }
    check_alive();
    throw_if_interrupted();
  }
  bool is_stopped = lowercase(status_field(proc_, "State:")).starts_with('t');
  fail(fmt::format(
      "no answer in {}: {}", format_duration(std::chrono::nanoseconds(timeout).count()),
      is_stopped ? "it is stopped" : "it may be busy, out of descriptors or blocking its signal"));
}

}  // namespace memstat
