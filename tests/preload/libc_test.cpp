// What C libraries do each in their own way.
#include "tests/preload/libc.hpp"
#include "report/units.hpp"
#include "tests/preload/scenario.hpp"

namespace memstat::test {
namespace {

Bytes bytes_in_state(const Snapshot& snapshot, BlockState state) {
  Bytes bytes = 0;
  for (const Holder& holder : snapshot.holders) {
    if (holder.state == state && holder.category == "Program") bytes += holder.bytes;
  }
  return bytes;
}

// A group's header and spare end go to its outer slots.
bool is_within_a_tenth(Bytes bytes, Bytes expected_bytes) {
  return std::abs(bytes - expected_bytes) <= expected_bytes / 10;
}

}  // namespace

TEST_CASE("setuid reaches the shim's thread") {
  survive_constant_dumps(scenario({"change_user_with_threads"}));
}

TEST_CASE("calloc clears its block, counts it once, and touches no large one") {
  Host host(scenario({"allocate_cleared_blocks"}));
  const Snapshot before = host.dump_at("before");
  const Snapshot after = host.dump_at("after");
  finish_cleanly(host);
  CHECK(after.total_malloc->peak_bytes == before.total_malloc->bytes + 64 * kMB);
  CHECK(category(after, "Lib c").malloc == category(before, "Lib c").malloc);
  CHECK(resident_bytes(after, RowKind::category, "Program") < 4 * kMB);
}

TEST_CASE("hooks fit on the least stack that the C library allows") {
  Host host(scenario({"use_the_least_stack_allowed"}, kDeepStacks));
  CHECK(category(host.dump_at("joined"), "Program").malloc.bytes >= 70);
  finish_cleanly(host);
}

TEST_CASE("thread-local storage holds a block, and a freed block holds none") {
  Host host(scenario({"keep_one_block_and_lose_one"}, {{"MEMSTAT_HOLDERS", "all"}}));
  const Snapshot snapshot = host.dump_at("lost");
  finish_cleanly(host);
  INFO(describe(snapshot));
  CHECK(bytes_in_state(snapshot, BlockState::held) >= 500009);
  // glibc keeps the ended thread's stack, which can have the address too.
  if (on_musl()) CHECK(bytes_in_state(snapshot, BlockState::lost) == 300007);
}

TEST_CASE("the spare end of a library's data holds blocks, and not in that library's name") {
  Host host(scenario({"keep_blocks_in_spare_ends"}, {{"MEMSTAT_HOLDERS", "all"}}));
  const Snapshot snapshot = host.dump_at("kept");
  finish_cleanly(host);
  INFO(describe(snapshot));
  CHECK(bytes_in_state(snapshot, BlockState::held) >= 40009);
  CHECK(bytes_in_state(snapshot, BlockState::lost) == 0);
  for (const Holder& row : snapshot.holders) {
    if (row.bytes >= 40009) CHECK(row.holder == "anonymous memory");
  }
}

namespace {

void check_slots() {
  const auto [bytes, slot_bytes] = GENERATE(table<Bytes, Bytes>({{8, 16}, {100, 112}, {200, 240}}));
  Host host(scenario({"thin_out_small_blocks", std::to_string(bytes)}));
  const Snapshot snapshot = host.dump_at("thinned");
  finish_cleanly(host);
  CAPTURE(bytes, describe(snapshot));
  CHECK(category(snapshot, "Program").malloc.bytes == 20'000 * bytes);
  CHECK(snapshot.resident.allocator == "musl");
  CHECK_FALSE(snapshot.resident.allocator_arenas);
  CHECK_THAT(describe(snapshot), !contains("Note on resident"));
  CHECK(is_within_a_tenth(resident_bytes(snapshot, RowKind::category, "Program"), 20'000 * slot_bytes));
  CHECK(is_within_a_tenth(resident_bytes(snapshot, RowKind::allocator), 320'000 * slot_bytes));
  // The books themselves take 40 bytes for each group.
  CHECK(snapshot.resident.unexplained_bytes < Bytes{340'000} * 4);
}

void check_bypassing_blocks() {
  Host host(scenario({"bypass_the_hooks"}));
  const Snapshot snapshot = host.dump_at("leaked");
  finish_cleanly(host);
  INFO(describe(snapshot));
  CHECK(is_within_a_tenth(snapshot.resident.unexplained_bytes, 20'000 * kKB));
  CHECK(resident_bytes(snapshot, RowKind::allocator) < 256 * kKB);
}

void check_unaligned_mprotect() {
  Host host(scenario({"protect_from_inside_a_page"}));
  CHECK(category(host.dump_at("protected"), "Program").mmap.committed_bytes == 256 * kKB);
  finish_cleanly(host);
}

void check_command() {
  const TempDir folder;
  Process launch({.arguments = {memstat_path(), "run", "--output", folder / "dump", "--at-exit", "--",
                                native_host("scenarios"), "thin_out_small_blocks", "200"}});
  finish_cleanly(launch);
  const Outcome outcome = run({.arguments = {memstat_path(), "explain", folder / "dump.json"}});
  CAPTURE(outcome.err);
  CHECK_THAT(outcome.out, contains("but musl keeps it resident"));
  CHECK_THAT(outcome.out, contains("whole groups"));
}

void check_inspect_and_attach() {
  Host tracked(scenario({"keep_one_block_and_lose_one"}));
  tracked.await_line("lost");
  const Outcome inspected = run({.arguments = {memstat_path(), "inspect", std::to_string(tracked.pid())}});
  CHECK(inspected.status == 0);
  CHECK(inspected.err.empty());
  finish_cleanly(tracked);

  // By this thread's name the command knows that a JVM has started.
  const TempDir folder;
  fs::create_symlink(native_host("plugin_host"), folder / "Signal Dispatch");
  Process jvm({.arguments = {folder / "Signal Dispatch", "load", native_host("libjvm.so"), "pause"}});
  jvm.await_line("pause");
  const Outcome refused = run({.arguments = {memstat_path(), "attach", std::to_string(jvm.pid())}});
  CHECK(refused.status == 2);
  CHECK(refused.err.ends_with(
      "cannot load libmemstat.so into a running process; start it with `memstat run`\n"));
  finish_cleanly(jvm);
}

// A hidden case would still match the patterns of scripts/test.
[[maybe_unused]] const bool has_cases_for_musl = [] {
  if (!on_musl()) return false;
  REGISTER_TEST_CASE(check_slots, "musl: a block has its whole slot, and the free slots are the allocator's");
  REGISTER_TEST_CASE(check_bypassing_blocks,
                     "musl: blocks that bypass the hooks are unexplained, and not called freed");
  REGISTER_TEST_CASE(check_unaligned_mprotect, "musl: mprotect commits whole pages from any address");
  REGISTER_TEST_CASE(check_command, "musl: the command runs a program and explains its dump");
  REGISTER_TEST_CASE(check_inspect_and_attach,
                     "musl: inspect asks a tracked process, and attach says why it cannot enter another");
  return true;
}();

}  // namespace
}  // namespace memstat::test
