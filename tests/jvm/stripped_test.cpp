// A libjvm without its symbol table.
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/stripped_jvm.hpp"

namespace memstat::test {
namespace {

struct Dumps {
  Snapshot before;
  Snapshot after;
  Bytes growth(std::string_view name) const {
    return category(after, name).malloc.bytes - category(before, name).malloc.bytes;
  }
};

Dumps run_leak(const Jdk& jdk) {
  Host host({.arguments = jdk.java({"-Xmx64m", "-Xint", "-Xshare:off", "-XX:+UseSerialGC"}, {"Leak"})});
  Dumps dumps{host.dump_at("before"), host.dump_at("after")};
  CHECK(host.finish().status == 0);
  return dumps;
}

}  // namespace

TEST_CASE("a stripped libjvm gives a coarse report, and its debug file the full one") {
  for (const Jdk& jdk : jdks({17})) {
    const Dumps whole = run_leak(jdk);
    const StrippedJvm stripped(jdk);
    const Dumps coarse = run_leak(stripped.jdk);
    CHECK_THAT(describe(coarse.after), contains("libjvm.so is stripped"));
    CHECK(category(coarse.after, "Java Heap").reserved_bytes == 0);
    CHECK(category(coarse.after, "Unknown").reserved_bytes == 0);
    CHECK(coarse.growth("JVM") >= 16 << 20);
    CHECK(coarse.growth("Zlib") == whole.growth("Zlib"));
    CHECK(category(coarse.after, "Thread").threads == category(whole.after, "Thread").threads);
    const auto host_bytes = [](const Snapshot& snapshot) {
      return snapshot.total.committed_bytes - category(snapshot, "Memstat").committed_bytes;
    };
    CHECK(std::abs(host_bytes(coarse.after) - host_bytes(whole.after)) < host_bytes(whole.after) / 100);

    stripped.install_debug_file();
    const Dumps restored = run_leak(stripped.jdk);
    CHECK(category(restored.after, "JVM").reserved_bytes == 0);
    CHECK(category(restored.after, "Java Heap").reserved_bytes == 64 << 20);
    CHECK(restored.growth("Other") == whole.growth("Other"));
  }
}

}  // namespace memstat::test
