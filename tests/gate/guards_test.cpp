// The ways in which a limit could pass without having measured.
#include <unistd.h>

#include "report/units.hpp"
#include "tests/gate/project.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {
namespace {

Snapshot later(Snapshot dump) {
  ProcessInfo process = dump.process.value_or(ProcessInfo());
  process.time_ns += 60 * kSecondNs;
  dump.process = process;
  return dump;
}

std::string pasted_path(const std::string& name) {
  return (source_dir() / "tests/fixtures/pasted" / name).string();
}

}  // namespace

TEST_CASE("guards: one dump given twice is refused, and the order and times are shown") {
  const Project project;
  project.write_dump("a.json", example_snapshot());
  project.write_dump("copy.json", example_snapshot());
  project.write_dump("b.json", later(example_snapshot()));
  write_file(project / "nmt.txt", nmt_fixture("jdk21/summary-after.txt"));
  for (const std::string files : {"a.json a.json", "a.json copy.json", "nmt.txt ./nmt.txt"}) {
    CHECK_THAT(project.expect(2, "memstat diff --max-growth Other=1MB " + files),
               contains("are the same dump"));
    CHECK_THAT(project.expect(0, "memstat diff " + files), contains("are the same dump"));
  }
  CHECK_THAT(project.expect(0, "memstat diff a.json b.json --max-growth Zlib=0"),
             contains("Taken at 20") && !contains("older"));
  CHECK_THAT(project.expect(0, "memstat diff b.json a.json"), contains("a.json is older than b.json"));
}

TEST_CASE("guards: run destroys no dump that was asked for, and moves none of a running process") {
  const Project project;
  const auto leave = [&](const char* name, pid_t pid) {
    Snapshot dump = example_snapshot();
    dump.process = ProcessInfo{.pid = pid, .trigger = Trigger::signal};
    project.write_dump(name, dump);
  };
  Process ended({.arguments = {"true"}});
  ended.finish();
  leave("ended.json", ended.pid());
  leave("running.json", getpid());
  CHECK(project.expect(
            0, "for name in ended running; do memstat run --no-at-exit --output $name -- true; done; ls") ==
        "ended.19700101T000000Z.json\nrunning.json\n");
}

TEST_CASE("guards: a name that matches nothing is refused while a near one exists") {
  const Project project;
  Snapshot dump = example_snapshot();
  add_blocks(dump, "Lib zstd-jni", "f", kMB);
  add_blocks(dump, "Lib jli", "g", kKB);
  project.write_dump("a.json", dump);
  const auto check = [&](int status, const std::string& name, const std::string& more = "") {
    write_file(project / "b.toml",
               "[[limit]]\noptional = true\nmax = '1GB'\ncategory = '" + name + "'\n" + more);
    return project.expect(status, "memstat diff a.json --budget b.toml");
  };
  CHECK_THAT(check(2, "Zlb"), contains("did you mean \"Zlib\"?"));
  CHECK_THAT(check(2, "Lib zstd"), contains("did you mean \"Lib zstd-jni\"?"));
  check(0, "Lib zstd", "[[limit]]\ncategory = 'Lib zstd-jni'\nmax = '1GB'");
  check(0, "Lib java");
  check(0, "Zlib Cache");
  check(0, "Lib jni");
  check(0, "Thread Stack");

  write_file(project / "before.txt", nmt_fixture("jdk21/summary-before.txt"));
  write_file(project / "after.txt", replaced(nmt_fixture("jdk21/summary-after.txt"), "Other (", " Othr ("));
  CHECK_THAT(project.expect(2, "memstat diff before.txt after.txt --max-growth Other=1MB"),
             contains("did you mean \"Othr\"?"));
  CHECK_THAT(project.expect(1, "memstat diff before.txt \"$F\" --max-growth Other=1MB",
                            {{"F", pasted_path("markdown-bold-line.txt")}}),
             contains("FAIL Other: committed grew by 16.0MB"));
}

TEST_CASE("guards: a diff's Total, retyped sizes and lines at odds") {
  const Project project;
  const std::string total = "memstat diff \"$F\" --max-growth Total=1MB";
  CHECK_THAT(project.expect(1, total, {{"F", pasted_path("diff-total-change-wrapped.txt")}}),
             contains("grew by 19.4MB"));
  CHECK_THAT(project.expect(2, total, {{"F", pasted_path("diff-total-change-lost.txt")}}),
             contains("but Total has none"));

  const std::string text = nmt_fixture("jdk21/summary-after.txt");
  write_file(project / "a.txt", text);
  write_file(project / "retyped.txt", replaced(text, "67584KB", "66MB"));
  write_file(project / "odd.txt", replaced(text, "(malloc=16384KB", "(malloc=96384KB"));
  CHECK_THAT(project.expect(2, "memstat diff a.txt retyped.txt --max-growth Other=1MB"),
             contains("retyped sizes can be 2.0MB off"));
  project.expect(0, "memstat diff a.txt retyped.txt --max-growth Other=10MB");
  CHECK_THAT(project.expect(2, "memstat diff a.txt odd.txt --max-growth Other=1MB"),
             contains("a report that adds up"));
}

TEST_CASE("guards: explain states the change of a diff's Total, whole or cut") {
  const Project project;
  const std::string text = read_file(pasted_path("diff-total-change-wrapped.txt"));
  for (const std::size_t size : {text.size(), text.find("Thread (") + 20}) {
    write_file(project / "diff.txt", text.substr(0, size));
    CHECK_THAT(project.expect(0, "memstat explain diff.txt"), contains("from 67.0MB to 86.4MB"));
  }
}

TEST_CASE("guards: run keeps the last dump of a killed process, and files that are no dumps") {
  const Project project;
  Snapshot dump = example_snapshot();
  Process killed({.arguments = {"true"}});
  killed.finish();
  dump.process = {.pid = killed.pid(), .trigger = Trigger::threshold};
  project.write_dump("kept.json", dump);
  dump.process = {.pid = 1, .trigger = Trigger::exit};
  project.write_dump("old.1.json", dump);
  project.write_dump("old.2.json", dump);
  write_file(project / "package.json", "{}");
  CHECK(
      project.expect(
          0,
          "for name in kept old.%n package; do memstat run --no-at-exit --output $name -- true; done; ls") ==
      "kept.19700101T000000Z.json\npackage.json\n");
}

TEST_CASE("guards: a probe with the same settings leaves the metrics file alone") {
  const Project project;
  const Variables settings = {{"MEMSTAT_PROMETHEUS", project / "orders.prom"}, {"MEMSTAT_INTERVAL", "1h"}};
  const auto start = [&](const std::string& script) { return with_shim(project.command(script, settings)); };
  const auto is_written_by = [&](const Process& process) {
    return fs::exists(project / "orders.prom") &&
           read_file(project / "orders.prom").find(": " + std::to_string(process.pid()) + " ") !=
               std::string::npos;
  };
  Process owner(start("exec cat"));
  owner.await("its metrics", [&] { return is_written_by(owner); });
  for (const char* probe : {"true", "exec sleep 0.3", "sleep 0.1; true"}) {
    CHECK(run(start(probe)).status == 0);
  }
  // Neither bash before it, nor cat, writes twice within the hour.
  CHECK(is_written_by(owner));

  owner.signal(SIGKILL);
  owner.finish();
  Process heir(start("read line"));
  heir.await("its metrics", [&] { return is_written_by(heir); });
  heir.finish();
  CHECK_FALSE(fs::exists(project / "orders.prom"));
}

TEST_CASE("guards: CI alone does not make warnings errors") {
  const Project project;
  const std::string script = R"(mkdir -p bin copy && cp -r "$SOURCE/scripts" copy
    for tool in meson ninja; do printf '#!/bin/sh\necho "$@"\n' >bin/$tool; chmod +x bin/$tool; done
    : >copy/scripts/packages.txt; echo 'install_packages() { :; }' >>copy/scripts/common.sh
    PATH=$PWD/bin:$PATH copy/scripts/build)";
  Variables variables = {{"SOURCE", source_dir()}, {"CI", "true"}, {"WERROR", ""}};
  CHECK_THAT(project.expect(0, script, variables), contains("setup") && !contains("werror"));
  variables["WERROR"] = "1";
  CHECK_THAT(project.expect(0, script, variables), contains("-Dwerror=true"));
}

}  // namespace memstat::test
