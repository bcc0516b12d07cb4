#include "shim/dump/queries.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <stdexcept>

#include "report/json_writer.hpp"
#include "report/query.hpp"
#include "shim/dump/dump.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/log.hpp"
#include "shim/snapshot/sites.hpp"
#include "shim/snapshot/snapshot_builder.hpp"

namespace memstat::dump {
namespace {

// Past this many at once, an analyzer is answered when it asks again.
constexpr std::size_t kMaxClients = 8;
constexpr std::int64_t kAnswerLifeNs = 10 * kSecondNs;
// Clear of the numbers that a host expects from open, or picks for dup2.
constexpr int kHighDescriptor = 900;
constexpr std::size_t kAnswerBufferBytes = 32 << 10;

struct Answer {
  Query query;
  int descriptor = -1;
  std::optional<os::FileIdentity> identity;
  std::int64_t time_ns = 0;
};

// Encoded queries; 0 is a free place.
constinit std::array<std::atomic<std::uint64_t>, kMaxClients> pending{};
constinit std::array<Answer, kMaxClients> answers;

// The host may have closed the descriptor, and got its number back for a file of its own. That gives -1.
int checked_descriptor(const Answer& answer) {
  return answer.identity && os::identify(answer.descriptor) == answer.identity ? answer.descriptor : -1;
}

void drop(Answer& answer) {
  if (const int descriptor = checked_descriptor(answer); descriptor >= 0)
    os::system_call(SYS_close, descriptor);
  answer = {};
}

void check(long result) {
  if (result < 0)
    throw std::runtime_error("cannot answer a query: " + os::describe_error(static_cast<int>(-result)));
}

Answer open_answer(const Query& query) {
  long low = os::system_call(SYS_memfd_create, answer_name(query).c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING);
  check(low);
  long high = os::system_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, kHighDescriptor);
  if (high < 0) high = os::system_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  os::system_call(SYS_close, low);
  check(high);
  return {query, static_cast<int>(high), os::identify(static_cast<int>(high)), os::clock_ns()};
}

Snapshot snapshot_for(QueryKind kind) {
  if (kind == QueryKind::saved || kind == QueryKind::saved_holders)
    return write_dump(Trigger::query, false, kind == QueryKind::saved_holders).snapshot;
  if (kind == QueryKind::counters) return build_gauges();
  Snapshot snapshot = build_snapshot(Trigger::query);
  if (kind == QueryKind::detail && snapshot.regions.empty()) snapshot.regions = list_regions();
  if (kind == QueryKind::holders) add_holders(snapshot);
  return snapshot;
}

void write_answer(const Snapshot& snapshot, const Answer& answer) {
  std::string buffer;
  const auto flush = [&] {
    check(-os::write_all(checked_descriptor(answer), buffer));
    buffer.clear();
  };
  try {
    write_json(snapshot, [&](std::string_view text) {
      if (buffer.size() + text.size() > kAnswerBufferBytes) flush();
      buffer += text;
    });
    flush();
  } catch (const std::runtime_error& error) {
    // An empty answer tells the analyzer not to wait.
    os::system_call(SYS_ftruncate, checked_descriptor(answer), 0);
    log(LogLevel::warn, error.what());
  }
  os::system_call(SYS_fcntl, checked_descriptor(answer), F_ADD_SEALS, F_SEAL_WRITE);
}

void answer(const Query& query) {
  for (Answer& earlier : answers) {
    if (earlier.query == query) return;
    if (earlier.query.client == query.client) drop(earlier);
  }
  if (query.kind == QueryKind::release) return;

  const Snapshot snapshot = snapshot_for(query.kind);
  Answer& oldest = *std::ranges::min_element(answers, {}, &Answer::time_ns);
  drop(oldest);
  oldest = open_answer(query);
  write_answer(snapshot, oldest);
}

}  // namespace

void announce_listener() {
  if (config().settings.signal == 0) return;
  const long descriptor =
      os::system_call(SYS_memfd_create, listener_name(config().settings).c_str(), MFD_CLOEXEC);
  if (descriptor < 0) return;
  os::system_call(SYS_mmap, 0, os::page_bytes(), PROT_NONE, MAP_PRIVATE, descriptor, 0);
  os::system_call(SYS_close, descriptor);
}

bool note_query(const siginfo_t& info) {
  const auto value = std::bit_cast<std::uint64_t>(info.si_value);
  if (info.si_code != SI_QUEUE || !decode_query(value)) return false;
  for (std::atomic<std::uint64_t>& place : pending) {
    std::uint64_t held = 0;
    if (place.compare_exchange_strong(held, value) || held == value) break;
  }
  return true;
}

void answer_queries() {
  for (Answer& old : answers) {
    if (old.descriptor >= 0 && os::clock_ns() - old.time_ns > kAnswerLifeNs) drop(old);
  }
  for (std::atomic<std::uint64_t>& place : pending) {
    if (const std::optional<Query> query = decode_query(place.exchange(0))) answer(*query);
  }
}

void forget_queries_after_fork() {
  std::ranges::fill(pending, 0);
  std::ranges::for_each(answers, drop);
}

}  // namespace memstat::dump
