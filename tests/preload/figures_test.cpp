// Mappings and threads, and the ways in which an interposer's figures go wrong.
#include <algorithm>
#include <sstream>

#include "tests/preload/libc.hpp"
#include "tests/preload/scenario.hpp"

namespace memstat::test {
namespace {

constexpr Bytes kKb = 1024;
constexpr Bytes kMb = 1024 * kKb;

Blocks program_blocks(const Snapshot& snapshot) {
  return category(snapshot, "Program").malloc;
}

bool has_note(const Snapshot& snapshot, std::string_view text) {
  return std::ranges::any_of(snapshot.notes,
                             [&](const Note& note) { return note.reason.find(text) != std::string::npos; });
}

// How many of the kernel's mappings hold the whole range.
int kernel_mappings_holding(const std::string& maps, const AddressRange& range) {
  int count = 0;
  std::istringstream lines(maps);
  for (std::string line; std::getline(lines, line);) {
    const std::uint64_t start = std::stoull(line, nullptr, 16);
    const std::uint64_t end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
    count += start <= range.start && range.end <= end ? 1 : 0;
  }
  return count;
}

}  // namespace

TEST_CASE("mappings follow each call and stay apart from malloc") {
  struct Step {
    const char* name;
    Bytes reserved_mb, committed_mb, peak_mb;
  };
  const Step steps[] = {{"reserved", 64, 0, 0},
                        {"committed by mmap", 64, 8, 8},
                        {"committed by mprotect", 64, 11, 11},
                        {"uncommitted", 64, 8, 11},
                        {"split", 60, 7, 11},
                        {"moved and grown", 79, 26, 26},
                        {"shrunk", 78, 26, 26},
                        {"unmapped", 0, 0, 26}};
  for (const std::string& allocator : allocators()) {
    Host host(scenario({"change_mappings"}, {{"LD_PRELOAD", allocator}}));
    for (const Step& step : steps) {
      CAPTURE(allocator, step.name);
      const Snapshot snapshot = host.dump_at(step.name);
      const Space mmap = category(snapshot, "Program").mmap;
      CHECK(mmap.reserved_bytes == step.reserved_mb * kMb);
      CHECK(mmap.committed_bytes == step.committed_mb * kMb);
      CHECK(mmap.peak_bytes.value_or(0) == step.peak_mb * kMb);
      CHECK(site_in(snapshot, "change_mappings").mmap == mmap);
      CHECK(program_blocks(snapshot).count == 0);
    }
    CHECK(category(host.dump_at("file"), "Mapped Files").mmap == Space{8 * kKb, 8 * kKb, 8 * kKb});
    finish_cleanly(host);
  }
}

TEST_CASE("stacks and large blocks, which glibc maps itself, appear once") {
  Host host(scenario({"start_100_threads"}, {{"MEMSTAT_LEVEL", "detail"}}));
  const Snapshot before = host.dump_at("before");
  host.await_line("running");
  const Snapshot running = host.dump();
  const std::string maps = run({.arguments = {"cat", "/proc/" + std::to_string(host.pid()) + "/maps"}}).out;
  host.send();
  const Snapshot ended = host.dump_at("ended");
  finish_cleanly(host);

  const Category first = category(before, "Thread");
  const Category all = category(running, "Thread");
  CHECK(first.threads == 1);
  CHECK(all.threads == 101);
  CHECK(category(ended, "Thread").threads == 1);
  CHECK(are_stacks_of(all.stack.reserved_bytes - first.stack.reserved_bytes, 100, 512 * kKb));
  CHECK(all.stack.committed_bytes >= 100 * (128 * kKb));
  CHECK(all.stack.committed_bytes < 100 * (160 * kKb));
  CHECK(category(ended, "Thread").stack.reserved_bytes == first.stack.reserved_bytes);
  CHECK(category(ended, "Thread").stack.peak_bytes == all.stack.committed_bytes);
  CHECK(program_blocks(running).bytes / kMb == 64);
  CHECK(running.total_mmap->reserved_bytes - category(running, "Memstat").mmap.reserved_bytes ==
        all.stack.reserved_bytes);
  CHECK(running.regions.size() == 101);
  for (const Region& stack : running.regions) {
    CHECK(kernel_mappings_holding(maps, stack.range) == 1);
  }
}

TEST_CASE("an address that another thread reuses at once is counted right") {
  Host host(scenario({"pass_blocks_between_threads"},
                     {{"GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"}}));
  const Blocks blocks = program_blocks(host.dump_at("freed"));
  CHECK(blocks.bytes == 0);
  CHECK(blocks.count == 0);
  CHECK(blocks.peak_bytes > 16 * 1000);
  finish_cleanly(host);
}

TEST_CASE("realloc to zero, and one that fails, are as without the shim") {
  for (const std::string& allocator : allocators()) {
    CAPTURE(allocator);
    const Command command = scenario({"realloc_at_the_edges"}, {{"LD_PRELOAD", allocator}});
    const std::string untracked = run(command).out;
    const Count empty_blocks = std::ranges::count(untracked, 'k');
    Host host(command);
    const Blocks done = program_blocks(host.dump_at("done"));
    const Blocks freed = program_blocks(host.dump_at("freed"));
    CHECK(finish_cleanly(host).out == untracked);
    CHECK(done.bytes == 1009);
    CHECK(done.count == 1 + empty_blocks);
    CHECK(freed.bytes == 0);
    CHECK(freed.count == empty_blocks);
  }
}

TEST_CASE("errno survives each hook, and is set by each failure") {
  Host host(scenario({"watch_errno"}, kDeepStacks));
  CHECK(program_blocks(host.dump_at("done")).bytes == 0);
  finish_cleanly(host);
}

TEST_CASE("failed calls change no counter") {
  Host host(scenario({"make_failing_calls"}));
  const Category before = category(host.dump_at("before"), "Program");
  CHECK(before.committed_bytes == kMb + 1013);
  CHECK(category(host.dump_at("after"), "Program") == before);
  finish_cleanly(host);
}

TEST_CASE("with no address space left the host goes on, and dumps say so") {
  for (const Arguments& arguments :
       {Arguments{"exhaust_address_space"}, Arguments{"exhaust_address_space", "with a thread"}}) {
    CAPTURE(arguments);
    Host host(after_shell("ulimit -v 400000", scenario(arguments)));
    for (const char* step : {"exhausted", "still exhausted", "recovered"}) {
      const Snapshot snapshot = host.dump_at(step);
      CHECK(snapshot.incomplete);
      CHECK(has_note(snapshot, "ran out of memory"));
    }
    finish_cleanly(host);
  }
}

TEST_CASE("past a million sites the total holds, and the dump says so", "[full]") {
  Host host(scenario({"allocate_at_a_million_sites"}));
  const Snapshot before = host.dump_at("before");
  const Snapshot after = host.dump_at("after");
  CHECK_FALSE(before.incomplete);
  CHECK(after.incomplete);
  CHECK(has_note(after, "more call sites than memstat has room for"));
  CHECK_FALSE(has_note(after, "ran out of memory"));
  CHECK(after.total_malloc->bytes - before.total_malloc->bytes == 7'000'000);
  CHECK(program_blocks(after).count + category(after, "Unknown").malloc.count == 1'000'000);
  finish_cleanly(host);
}

}  // namespace memstat::test
