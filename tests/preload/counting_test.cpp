// The figures for small native programs, to the byte.
#include <unistd.h>

#include "tests/preload/libc.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"

namespace memstat::test {
namespace {

struct Expected {
  const char* function;
  Bytes bytes;
  Count count = 1;
};

// musl has no unwind tables, so what its functions allocate stays theirs.
const std::vector<Expected> kEntryPoints = {
    {"via_malloc", 1009},
    {"via_tiny_malloc", 15, 5},
    {"via_empty_malloc", 0},
    {"via_huge_malloc", (64 << 20) + 7},
    {"via_calloc", 7091},
    {"via_realloc", 70001},
    {"via_null_realloc", 1019},
    {"via_reallocarray", 3063},
    {"via_aligned_alloc", 1088},
    {"via_memalign", 1031},
    {"via_valloc", 1033},
    {"via_pvalloc", std::max<Bytes>(8192, getpagesize())},
    {on_musl() ? "strdup" : "via_strdup", 18},
    {"via_posix_memalign", 1039},
};

}  // namespace

TEST_CASE("every C entry point is counted to the byte over each allocator") {
  for (const std::string& allocator : allocators()) {
    CAPTURE(allocator);
    Host host({.arguments = {native_host("entry_points")}, .environment = {{"LD_PRELOAD", allocator}}});
    const Snapshot start = host.dump_at("start");
    const Snapshot allocated = host.dump_at("allocated");
    const Snapshot freed = host.dump_at("freed");
    CHECK(host.finish().status == 0);

    Bytes bytes = 0;
    Count count = 0;
    for (const Expected& expected : kEntryPoints) {
      CAPTURE(expected.function);
      const Blocks blocks = *site_in(allocated, expected.function).malloc;
      CHECK(blocks.bytes == expected.bytes);
      CHECK(blocks.count == expected.count);
      if (expected.bytes != 0) {
        CHECK(site_in(freed, expected.function).malloc == Blocks{0, 0, expected.bytes, expected.count});
      }
      bytes += expected.bytes;
      count += expected.count;
    }
    CHECK(site_in(allocated, "before_resizing").malloc == Blocks{0, 0, 11, 1});
    const Blocks libc = on_musl() ? Blocks{18, 1} : Blocks{};
    const Blocks program{bytes - libc.bytes, count - libc.count};
    CHECK(category(allocated, "Lib c").malloc.bytes - category(start, "Lib c").malloc.bytes == libc.bytes);
    CHECK(category(allocated, "Program").malloc ==
          Blocks{program.bytes, program.count, program.bytes, program.count});
    CHECK(category(freed, "Program").malloc == Blocks{0, 0, program.bytes, program.count});
    CHECK(allocated.total_malloc->bytes - start.total_malloc->bytes == bytes);
    CHECK(freed.total_malloc->bytes == start.total_malloc->bytes);
    CHECK(freed.total_malloc->peak_bytes == allocated.total_malloc->bytes);
    CHECK(freed.peak_error_bytes == 0);
    CHECK_FALSE(freed.incomplete);
    // The allocator's own mappings hold these same blocks.
    CHECK(allocated.total.reserved_bytes - category(allocated, "Memstat").reserved_bytes < bytes + (2 << 20));
  }
}

TEST_CASE("every operator new and delete is counted over each allocator") {
  for (const std::string& allocator : allocators()) {
    CAPTURE(allocator);
    Host host({.arguments = {native_host("operators")}, .environment = {{"LD_PRELOAD", allocator}}});
    CHECK(category(host.dump_at("start"), "Program").malloc.bytes == 0);
    CHECK(category(host.dump_at("allocated"), "Program").malloc == Blocks{4095, 12, 4095, 12});
    CHECK(category(host.dump_at("freed"), "Program").malloc == Blocks{0, 0, 4095, 12});
    CHECK(host.finish().status == 0);
  }
}

TEST_CASE("a failing new calls the host's handler and throws its bad_alloc") {
  CHECK(run(with_shim({.arguments = {native_host("operators"), "fail"}})).status == 0);
}

}  // namespace memstat::test
