// The extension, under JUnit's own console launcher.
#include "tests/gate/project.hpp"
#include "tests/support/catch.hpp"

namespace memstat::test {
namespace {

std::string run_tests(const Jdk& jdk, const std::string& launcher, const std::string& flags = "") {
  std::string path = programs_jar().string() + ":" + (build_dir() / "junit/memstat-junit.jar").string();
  for (const char* name :
       {"junit-jupiter-api", "junit-jupiter-engine", "junit-platform-commons", "junit-platform-console",
        "junit-platform-engine", "junit-platform-launcher", "junit-platform-reporting", "opentest4j",
        "picocli", "opentest4j-reporting-events", "opentest4j-reporting-schema"}) {
    path += std::string(":" JUNIT_FOLDER "/") + name + ".jar";
  }
  return Project(jdk).expect(1,
                             launcher + " java " + flags +
                                 " org.junit.platform.console.ConsoleLauncher -c ExportTest "
                                 "--disable-ansi-colors --details-theme ascii",
                             {{"CLASSPATH", path}});
}

void check_verdicts(const std::string& output) {
  CHECK_THAT(output,
             contains("failsForLeak() [X] Native memory grew in 20 runs") &&
                 contains("Zlib: ExportTest.open(ExportTest.java:14), by java.util.zip.Deflater.<init>") &&
                 contains("passesOnceFixed() [OK]") && contains("passesAfterCollection() [OK]") &&
                 contains("repetition 1 of 1 [OK]") && contains("did you mean \"Zlib\"?") &&
                 contains(" 2 tests failed"));
}

}  // namespace

TEST_CASE("junit: a leak fails with its caller and its fix passes, in a JVM that was not preloaded") {
  for (const Jdk& jdk : jdks({21})) {
    check_verdicts(run_tests(jdk, ""));
  }
}

TEST_CASE("junit: the same holds on an old and a new JDK, preloaded or not", "[full]") {
  // Debian builds a part of the console launcher for Java 11.
  for (const Jdk& jdk : jdks({11, 25})) {
    CAPTURE(jdk.version);
    check_verdicts(run_tests(jdk, ""));
    check_verdicts(run_tests(jdk, "memstat run --no-at-exit --"));
  }
}

TEST_CASE("junit: without memstat, no limit passes", "[full]") {
  for (const Jdk& jdk : jdks({21})) {
    CHECK_THAT(run_tests(jdk, "", "-Dmemstat.command=/absent"),
               contains("Cannot run /absent") && contains(" 5 tests failed"));
  }
}

}  // namespace memstat::test
