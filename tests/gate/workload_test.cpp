// learn and gate, on real JVMs.
#include <csignal>

#include "analyzer/read/json_reader.hpp"
#include "tests/gate/project.hpp"
#include "tests/support/catch.hpp"

namespace memstat::test {
namespace {

constexpr const char* kLearn = "memstat learn -o memory --runs 2 -- ";
constexpr const char* kGate = "memstat gate memory -- ";

void write_script(const Project& project, const std::string& text) {
  write_file(project / "start.sh", "#!/bin/sh\n" + text + "\n");
  fs::permissions(project / "start.sh", fs::perms::owner_all);
}

// The sleep lets memstat see the JVM, which it looks for ten times a second.
constexpr const char* kStartServer = "mkfifo out; java Job serve >out & read line <out; rm out; sleep 1\n";

}  // namespace

TEST_CASE("gate: the JVM behind a start script is measured, and small leaks fail with their caller") {
  for (const Jdk& jdk : jdks({21})) {
    const Project project(jdk);
    write_script(project, "java -version\njava Job\necho done");
    CHECK_THAT(project.expect(0, kLearn + std::string("./start.sh")), contains("limits for Job"));
    const Outcome clean =
        project.shell("memstat gate memory --format json --dump out/now.json -- ./start.sh");
    CHECK(clean.status == 0);
    CHECK(clean.out.starts_with("{"));
    CHECK_THAT(clean.err, contains("done"));

    const std::string leak =
        project.expect(1, "LEAK=deflater memstat gate memory --dump out/now.json -- ./start.sh");
    CHECK_THAT(leak, contains("FAIL Zlib: committed is") &&
                         contains("Zlib: Job.export(Job.java:10), by java.util.zip.Deflater.<init>"));
    for (const std::string format : {"text", "table", "verdict", "markdown", "junit", "json"}) {
      CHECK_THAT(
          project.expect(
              1, "memstat diff memory/baseline.json out/now.json --budget memory/budget.toml --format " +
                     format),
          contains("Job.export(Job.java:10)"));
    }
    CHECK_THAT(project.expect(1, "LEAK=unclosed memstat gate memory -- ./start.sh"),
               contains("FAIL Zlib: peak is 10."));

    CHECK_THAT(project.expect(2, "LEAK=failure memstat gate memory --dump out/now.json -- java Job"),
               contains("java exited with status 3"));
    CHECK_FALSE(fs::exists(project / "out/now.json"));
  }
}

TEST_CASE("gate: a run that did not measure the program does not pass") {
  for (const Jdk& jdk : jdks({21})) {
    const Project project(jdk);
    CHECK_THAT(project.expect(2, kGate + std::string("java Job")), contains("`memstat learn -o memory"));
    CHECK_THAT(project.expect(2, kLearn + std::string("sh -c true")), contains("no JVM left a dump"));
    CHECK_THAT(project.expect(2, kLearn + std::string("./absent")), contains("cannot start ./absent"));
    CHECK_THAT(project.expect(2, "memstat learn -o memory java Job"), contains("must follow --"));
    write_script(project, "java Job\njava 'Job$Client'");
    CHECK_THAT(project.expect(2, kLearn + std::string("./start.sh")),
               contains("2 JVMs") && contains("Job$Client (pid"));
    CHECK(fs::is_empty(project / "memory"));
    project.expect(0, "memstat learn -o memory --runs 1 --jvm Job -- ./start.sh");
    // The baseline says which.
    project.expect(1, "LEAK=deflater memstat gate memory -- ./start.sh");

    const std::vector<std::pair<std::string, std::string>> cases = {
        {"true", "no JVM left a dump"},
        {"java -version; jar --version", "only tools ran"},
        {"java 'Job$Client'", "the budget is for Job, but only Job$Client ran"},
        {"java Job; java Job", "2 JVMs"},
        {kStartServer + std::string("kill -9 $!; java 'Job$Client'"), "it was killed"},
    };
    for (const auto& [script, cause] : cases) {
      write_script(project, script);
      CHECK_THAT(project.expect(2, kGate + std::string("./start.sh")), contains(cause));
    }
    // It has not ended yet when its script does.
    write_script(project, kStartServer + std::string("kill $!"));
    project.expect(1, "LEAK=deflater memstat gate memory -- ./start.sh");
  }
}

TEST_CASE("gate: ending it ends the workload, and leaves no files") {
  const Project project;
  Process learn(project.command("exec memstat learn -o memory -- sh -c 'echo $$ >pid; exec sleep 600'",
                                {{"TMPDIR", project / "."}}));
  learn.await("the workload",
              [&] { return fs::exists(project / "pid") && fs::file_size(project / "pid") > 0; });
  learn.signal(SIGTERM);
  CHECK(learn.finish().status == 128 + SIGTERM);
  CHECK(project.expect(0, "test ! -d /proc/$(cat pid) && ls") == "memory\npid\n");
}

TEST_CASE("gate: other processors and another collector are named") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    const Project project(jdk);
    project.expect(0,
                   "memstat run --output a -- java -XX:ActiveProcessorCount=1 Job && "
                   "memstat run --output b -- java -XX:ActiveProcessorCount=16 -XX:+UseG1GC Job");
    CHECK_THAT(project.expect(0, "memstat diff a.json b.json"),
               contains("processors were 1 in a.json, but 16 in b.json") &&
                   contains("collector was Serial in a.json, but G1 in"));
    CHECK(read_json(read_file(project / "a.json")).process.value_or(ProcessInfo()).main == "Job");
  }
}

TEST_CASE("run: a script's dump is refused by its JVM's name, and a killed run leaves no stale one") {
  for (const Jdk& jdk : jdks({21})) {
    const Project project(jdk);
    write_script(project, "java Job\necho done");
    project.expect(0, "memstat run --output before -- ./start.sh && memstat run --output now -- ./start.sh");
    const std::string jvms = project.expect(0, "printf %s now.*.json");
    CHECK_THAT(project.expect(2, "memstat budget now.json"), contains("its JVM's is " + jvms));
    CHECK_THAT(project.expect(2, "memstat diff before.json now.json --max-growth Zlib=1MB"),
               contains("a dump of sh"));

    Process killed(project.command("exec memstat run --output now -- java Job serve"));
    killed.await_line("ready");
    killed.signal(SIGKILL);
    killed.finish();
    CHECK(project.expect(0, "ls | grep -c '^before'; ls | grep '^now' || true") == "4\n");
  }
}

TEST_CASE("gate: Surefire's JVM is found behind Maven", "[full]") {
  if (!find_program("mvn")) return;
  if (!fs::exists("/usr/share/maven-repo/org/apache/maven/surefire"))
    return skip_unless_ci("libsurefire-java is not installed");
  for (const Jdk& jdk : jdks({17})) {
    const Project project(jdk);
    write_file(project / "pom.xml", R"(<project><modelVersion>4.0.0</modelVersion>
      <groupId>a</groupId><artifactId>a</artifactId><version>1</version></project>)");
    write_file(
        project / "JobTest.java",
        "public class JobTest { public void testJob() throws Exception { Job.main(new String[0]); } }");
    project.expect(0, R"(mkdir -p target/test-classes && javac -d target/test-classes JobTest.java &&
                         cd target/test-classes && jar xf "$CLASSPATH" Job.class && cp -rs /usr/share/maven-repo ../repository)");
    const std::string maven =
        "mvn --offline --quiet -Dmaven.repo.local=$PWD/target/repository "
        "org.apache.maven.plugins:maven-surefire-plugin:$(ls "
        "target/repository/org/apache/maven/plugins/maven-surefire-plugin | head -n 1):test";
    // The fork ends with one jar's Inflater more or less, which two runs would make into a range of 400 KB.
    CHECK_THAT(project.expect(0, "memstat learn -o memory --runs 1 -- " + maven),
               contains("limits for surefirebooter"));
    project.expect(0, kGate + maven);
    CHECK_THAT(project.expect(1, kGate + maven, {{"LEAK", "deflater"}}), contains("Job.export"));
    CHECK_THAT(project.expect(2, kGate + maven + " -DskipTests"), contains("only tools ran"));
  }
}

}  // namespace memstat::test
