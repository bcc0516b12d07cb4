// The resident table and the thread pools, for hosts whose true figures are known.
#include <algorithm>

#include "report/units.hpp"
#include "tests/preload/libc.hpp"
#include "tests/preload/scenario.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"

namespace memstat::test {
namespace {

// Checks what holds for every table.
Snapshot dump_after(Arguments steps, const std::string& allocator = "") {
  steps.insert(steps.begin(), native_host("resident"));
  Host host(
      {.arguments = steps, .environment = {{"LD_PRELOAD", allocator}}, .timeout = std::chrono::seconds(30)});
  host.await_line("ready");
  // The first dump pages in memstat's own code.
  host.dump();
  Snapshot snapshot = host.dump();
  INFO(describe(snapshot));
  Bytes sum_bytes = snapshot.resident.unexplained_bytes;
  for (const ResidentRow& row : snapshot.resident.rows) {
    sum_bytes += row.bytes;
  }
  CHECK(sum_bytes == snapshot.resident.rss_bytes);
  CHECK(is_near(sum_bytes, host.rss_bytes(), 512 * kKB));
  // The host checks that its untouched pages still are.
  CHECK(host.finish().status == 0);
  return snapshot;
}

std::string note_on(const Snapshot& snapshot, std::string_view feature) {
  const auto found = std::ranges::find(snapshot.notes, feature, &Note::feature);
  return found == snapshot.notes.end() ? "" : found->reason;
}

}  // namespace

TEST_CASE("resident: only a block's written pages count") {
  const Snapshot snapshot = dump_after({"sparse_block"});
  INFO(describe(snapshot));
  CHECK(category(snapshot, "Program").malloc.bytes == 64 * kMB);
  CHECK(is_near(resident_bytes(snapshot, RowKind::category, "Program"), 10 * kMB, 2 * kPageBytes));
  CHECK(is_near(snapshot.resident.unexplained_bytes, 0, 64 * kKB));
  CHECK(resident_bytes(snapshot, RowKind::library, on_musl() ? "libc.so" : "libc.so.6") > 0);
  CHECK(resident_bytes(snapshot, RowKind::stacks) > 0);
  CHECK(snapshot.resident.mapping_count > 10);
  CHECK(snapshot.resident.mapping_limit > snapshot.resident.mapping_count);
  CHECK(snapshot.resident.swap_bytes.has_value());
}

TEST_CASE("resident: a raw mapping is unexplained, however pages are counted") {
  const Arguments steps = GENERATE(Arguments{"neighbours"}, Arguments{"terabytes"},
                                   Arguments{"neighbours", "child"}, Arguments{"terabytes", "child"});
  const Snapshot snapshot = dump_after(steps);
  CAPTURE(steps, describe(snapshot));
  CHECK(resident_bytes(snapshot, RowKind::category, "Program") == 6 * kMB);
  CHECK(is_near(snapshot.resident.unexplained_bytes, 8 * kMB));
  CHECK(is_near(resident_bytes(snapshot, RowKind::allocator), 0));
  CHECK(note_on(snapshot, "resident").empty());
}

TEST_CASE("resident: without pagemap, owners of one mapping share its pages, and a note says so") {
  const Snapshot snapshot = dump_after({"neighbours", "no_pagemap"});
  INFO(describe(snapshot));
  CHECK(is_near(resident_bytes(snapshot, RowKind::category, "Program") + snapshot.resident.unexplained_bytes,
                14 * kMB));
  CHECK(is_near(resident_bytes(snapshot, RowKind::allocator), 0));
  CHECK_THAT(note_on(snapshot, "resident"), contains("estimates"));
}

TEST_CASE("resident: protected pages still count") {
  CHECK(resident_bytes(dump_after({"protected_pages"}), RowKind::category, "Program") == 4 * kMB);
}

TEST_CASE("resident: files go by path, without their page cache") {
  const Snapshot snapshot = dump_after({"files"});
  INFO(describe(snapshot));
  CHECK(resident_bytes(snapshot, RowKind::file, "cached.bin") == 0);
  const ResidentRow& largest = snapshot.resident.rows.at(0);
  CHECK(largest.kind == RowKind::file);
  CHECK(largest.name.ends_with("/gone for good.bin"));
  CHECK(largest.bytes == 3 * kMB);
  CHECK(largest.deleted);
}

TEST_CASE("resident: very many files share their folder's row") {
  const Snapshot snapshot = dump_after({"many_files"});
  CHECK(resident_bytes(snapshot, RowKind::file, "/segments/") == kPageBytes * 1500);
  CHECK(resident_bytes(snapshot, RowKind::file, "/segments/*") > 0);
  CHECK(snapshot.resident.rows.size() < 600);
  CHECK(snapshot.resident.mapping_count > 1500);
}

TEST_CASE("resident: freed memory that glibc holds is the allocator's") {
  const std::string step = GENERATE("fragment_main", "fragment_thread");
  const Snapshot snapshot = dump_after({step});
  CAPTURE(step, describe(snapshot));
  CHECK(is_near(resident_bytes(snapshot, RowKind::category, "Program"), 32 * kKB * 52, 2 * kPageBytes));
  CHECK(is_near(resident_bytes(snapshot, RowKind::allocator), 32 * kKB * (2560 - 52)));
  CHECK(is_near(snapshot.resident.unexplained_bytes, 0, 64 * kKB));
  CHECK(snapshot.resident.allocator == "glibc");
  CHECK(snapshot.resident.allocator_arenas == (step == "fragment_main" ? 1 : 2));
}

TEST_CASE("resident: the headers of live blocks are not the allocator's") {
  const Snapshot snapshot = dump_after({"million_blocks"});
  INFO(describe(snapshot));
  CHECK(resident_bytes(snapshot, RowKind::category, "Program") == 48'000'000);
  CHECK(is_near(resident_bytes(snapshot, RowKind::allocator), 0));
}

TEST_CASE("resident: other allocators' mappings are told from raw ones") {
  const std::string name = GENERATE("jemalloc.so.2", "tcmalloc_minimal.so.4", "mimalloc.so.2");
  const std::optional<std::string> library = system_library("lib" + name);
  if (!library) return;
  const Snapshot snapshot = dump_after({"fragment_main", "neighbours"}, *library);
  CAPTURE(name, describe(snapshot));
  CHECK(snapshot.resident.allocator == name.substr(0, name.find('.')));
  CHECK(is_near(resident_bytes(snapshot, RowKind::category, "Program"), 6 * kMB + 32 * kKB * 52));
  CHECK(resident_bytes(snapshot, RowKind::allocator) > 0);
  CHECK(is_near(snapshot.resident.unexplained_bytes, 8 * kMB));
}

TEST_CASE("resident: without /proc a dump says what it leaves out") {
  Host host({.arguments = {native_host("resident"), "grow", "no_proc"}});
  const Snapshot snapshot = host.dump_at("ready");
  CHECK(host.finish().status == 0);
  CHECK(category(snapshot, "Program").malloc.bytes == 40 * kMB);
  CHECK(snapshot.resident.rows.empty());
  CHECK(note_on(snapshot, "resident") == "cannot read /proc/thread-self/smaps: Permission denied");
  CHECK_FALSE(snapshot.cgroup);
  CHECK(note_on(snapshot, "cgroup") == "cannot read /proc/thread-self/cgroup: Permission denied");
  CHECK_FALSE(snapshot.timeline.back().rss_bytes);
}

TEST_CASE("pools: names that differ in digits, or are cut short, make one pool") {
  const Snapshot snapshot = dump_after({"pools"});
  INFO(describe(snapshot));
  const ThreadPool clients = pool(snapshot, "HttpClient--Se");
  CHECK(clients.threads == 3);
  CHECK(are_stacks_of(clients.stack_reserved_bytes, 3, kMB));
  CHECK(is_near(clients.stack_resident_bytes, 3 * (200 * kKB), 64 * kKB));
  CHECK(clients.malloc_count == 3);
  CHECK(clients.categories == std::vector<CategoryBytes>{{"Program", Bytes{3} * 1009}});
  CHECK(snapshot.thread_pools.front() == clients);
  CHECK(pool(snapshot, "worker").threads == 2);
  // As JDK 26 cuts them.
  CHECK(pool(snapshot, "pool--thread").threads == 3);
  CHECK(pool(snapshot, "pool--..imer").threads == 1);
  CHECK(pool(snapshot, "loader").threads == 0);
  CHECK(pool(snapshot, "loader").malloc_bytes == 2003);
  CHECK(resident_bytes(snapshot, RowKind::stacks, "live") > 5 * (200 * kKB));
  // Only glibc keeps them.
  CHECK((resident_bytes(snapshot, RowKind::stacks, "ended") > 0) == !on_musl());
}

}  // namespace memstat::test
