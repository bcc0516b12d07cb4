// The kernel's list of mappings, as it reads while they change.
#include <fmt/format.h>

#include "shim/proc/address_space.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace memstat::test {

TEST_CASE("a mapping that grows while the list is read counts once") {
  const TempDir folder;
  write_file(folder.path() / "smaps",
             "10000-20000 rw-p 00000000 00:00 0\nRss: 60 kB\n"
             "10000-22000 rw-p 00000000 00:00 0\nRss: 64 kB\n"
             "11000-21000 rw-p 00000000 00:00 0\nRss: 64 kB\n"
             "22000-30000 ---p 00000000 00:00 0\nRss: 0 kB\n");
  std::string seen;
  CHECK(os::for_each_kernel_mapping(folder.path() / "smaps", [&](const os::KernelMapping& mapping) {
    seen += fmt::format("{:x}-{:x} {}; ", mapping.start, mapping.end, mapping.rss_bytes.value_or(-1) / 1024);
  }));
  CHECK(seen == "10000-20000 60; 20000-22000 4; 22000-30000 0; ");
}

}  // namespace memstat::test
