// The gate on real JVMs.
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {

TEST_CASE("our dump and the same JVM's NMT report compare as equals") {
  for (const Jdk& jdk : jdks({8, 25})) {
    CAPTURE(jdk.version);
    Host host(
        {.arguments = jdk.java({"-XX:NativeMemoryTracking=summary", "-XX:+UseG1GC", "-Xmx128m"}, {"Leak"})});
    host.await_line("before");
    host.send();
    host.await_line("after");
    const std::string nmt =
        run({.arguments = {jdk.tool("jcmd"), std::to_string(host.pid()), "VM.native_memory"}}).out;
    host.dump();
    const Outcome outcome = run_memstat(
        {"diff", "-", host.dump_path(1), "--max-growth", "Total=5%", "--max-growth", "Internal=1MB"}, nmt);
    CAPTURE(outcome.out, outcome.err);
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.out, contains("cannot see such memory") && contains("Zlib (25."));
    CHECK_THAT(outcome.out, !contains(" includes "));
  }
}

}  // namespace memstat::test
