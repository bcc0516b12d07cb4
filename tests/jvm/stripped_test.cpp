// A libjvm without its symbol table.
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

// A copy of a JDK, mostly links. Without a build id, it finds no debug file that the machine may have.
struct StrippedJvm {
  explicit StrippedJvm(const Jdk& original) : jdk{original.version, folder / "jdk"} {
    const char* script = R"sh(
        cp -rs "$(realpath "$0")" jdk
        cd jdk
        # What follows must not reach the original through a link.
        if [[ -L bin || -L lib || -L lib/server ]]; then exit 1; fi
        for file in bin/java lib/libjli.so lib/server/libjvm.so; do cp --remove-destination "$0/$file" "$file"; done
        cd lib/server
        objcopy --only-keep-debug libjvm.so ../../../libjvm.debug
        objcopy --strip-all --remove-section=.note.gnu.build-id --remove-section=.gnu_debuglink libjvm.so
        objcopy --add-gnu-debuglink=../../../libjvm.debug libjvm.so)sh";
    const Outcome made =
        run({.arguments = {"bash", "-ec", script, original.home}, .directory = folder.path()});
    INFO(made.err);
    REQUIRE(made.status == 0);
  }

  void install_debug_file() const {
    fs::rename(folder / "libjvm.debug", jdk.home / "lib/server/libjvm.debug");
  }

  TempDir folder;
  Jdk jdk;
};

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
