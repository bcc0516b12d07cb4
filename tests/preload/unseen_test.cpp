// Memory that malloc and mmap do not show: it is counted, or said to be unexplained, and never called freed.
#include "report/units.hpp"
#include "tests/preload/libc.hpp"
#include "tests/preload/scenario.hpp"

namespace memstat::test {
namespace {

Snapshot dump_of(Command command, std::string_view line) {
  Host host(std::move(command));
  Snapshot snapshot = host.dump_at(line);
  finish_cleanly(host);
  return snapshot;
}

}  // namespace

TEST_CASE("blocks that bypass the hooks are unexplained, and only the free chunks between them are freed") {
  const Snapshot snapshot =
      dump_of(scenario(GENERATE(Arguments{"bypass_the_hooks"}, Arguments{"bypass_the_hooks", "on a thread"})),
              "leaked");
  INFO(describe(snapshot));
  CHECK(is_near(snapshot.resident.unexplained_bytes, 20'000 * kKB));
  CHECK(is_near(resident_bytes(snapshot, RowKind::allocator), 8000 * kKB));
}

TEST_CASE("tcmalloc's books tell its unseen blocks from its free ones") {
  const auto library = system_library("libtcmalloc_minimal.so.4");
  if (!library) return;
  const Snapshot snapshot = dump_of(
      scenario({"bypass_by_another_name", "tc_malloc"}, {{"LD_PRELOAD", *library}, {"ALLOCATOR", *library}}),
      "leaked");
  INFO(describe(snapshot));
  CHECK(is_near(snapshot.resident.unexplained_bytes, 20'000 * kKB, kMB));
}

TEST_CASE("an allocator that has no books to ask gets a note") {
  const auto library = system_library("libmimalloc.so.2");
  if (!library) return;
  const Snapshot snapshot = dump_of(
      scenario({"bypass_by_another_name", "mi_malloc"}, {{"LD_PRELOAD", *library}, {"ALLOCATOR", *library}}),
      "leaked");
  CHECK_THAT(describe(snapshot), contains("Note on resident: the allocator was not asked what is free"));
}

TEST_CASE("tiny blocks on glibc's lists are freed, not unexplained") {
  const Snapshot snapshot = dump_of(scenario({"free_tiny_blocks"}), "freed");
  INFO(describe(snapshot));
  CHECK(is_near(resident_bytes(snapshot, RowKind::allocator), Bytes{300'000} * 48));
  CHECK(is_near(snapshot.resident.unexplained_bytes, 0, 64 * kKB));
}

TEST_CASE("sbrk is counted, and a raw brk is not called freed") {
  const Snapshot snapshot = dump_of(scenario({"grow_the_heap_by_hand"}), "grown");
  INFO(describe(snapshot));
  CHECK(category(snapshot, "Program").mmap.committed_bytes == 8 * kMB);
  CHECK(is_near(snapshot.resident.unexplained_bytes, 4 * kMB));
  CHECK(is_near(resident_bytes(snapshot, RowKind::allocator), 0));
}

TEST_CASE("a System V segment counts while it is attached") {
  Host host(scenario({"attach_shared_memory"}));
  CHECK(category(host.dump_at("attached"), "Program").mmap.committed_bytes == 3 * kMB);
  CHECK(category(host.dump_at("detached"), "Program").mmap.reserved_bytes == 0);
  finish_cleanly(host);
}

TEST_CASE("an ended thread's stack counts until it is joined or detached") {
  Host host(scenario({"forget_to_join"}));
  const Snapshot ended = host.dump_at("ended");
  const Snapshot joined = host.dump_at("joined");
  finish_cleanly(host);
  CHECK(pool(ended, "(ended, never joined)").threads == 30);
  CHECK(category(ended, "Thread").threads == 1);
  CHECK(are_stacks_of(
      category(ended, "Thread").stack.reserved_bytes - category(joined, "Thread").stack.reserved_bytes, 30,
      kMB));
}

TEST_CASE("jemalloc's own calls are counted to the byte, in a library that is loaded later") {
  const auto library = system_library("libjemalloc.so.2");
  if (!library) return;
  const Snapshot snapshot =
      dump_of(scenario({"use_jemallocs_own_calls"}, {{"LD_PRELOAD", *library}}), "used");
  CHECK(category(snapshot, "Lib sized").malloc.bytes == 3001 + 9001);
  CHECK(category(snapshot, "Program").malloc.bytes == 0);
}

TEST_CASE("sized frees are counted, and no hook pretends to be jemalloc") {
  const Blocks blocks =
      category(dump_of(scenario({"free_with_sizes"}, {{"LD_PRELOAD", native_host("libc23.so")}}), "freed"),
               "Program")
          .malloc;
  CHECK(blocks.bytes == 0);
  CHECK(blocks.peak_bytes == 6400);
}

TEST_CASE("a busy thread's count stays right while its bytes stay level") {
  CHECK(category(dump_of(scenario({"merge_tiny_blocks"}), "merged"), "Program").malloc.count == 20'000);
}

}  // namespace memstat::test
