// Compilations and compiler queues, against the JVM's own figures.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <sstream>
#include <thread>
#include <utility>

#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"
#include "tests/support/jfr.hpp"

namespace memstat::test {
namespace {

Command javac_run(const Jdk& jdk, const Arguments& flags, Variables environment = {}) {
  environment["MEMSTAT_PRINT"] = "0";
  const fs::path programs = source_dir() / "tests/jvm/programs";
  return {.arguments = jdk.java(flags, {"Javac", "-d", ".", programs / "Workload.java",
                                        programs / "Churn.java", programs / "Steps.java"}),
          .environment = environment};
}

// A short run that still compiles something.
Command short_run(const Jdk& jdk, const Variables& environment) {
  return {.arguments = jdk.java({"-Xbatch", "-XX:CompileThresholdScaling=0.05"}, {"Leak"}),
          .environment = environment};
}

Snapshot dump_when_idle(Host& host) {
  Snapshot snapshot;
  host.await("idle compilers", [&] {
    const Snapshot before = std::exchange(snapshot, host.dump());
    return snapshot.running_compilations.empty() && snapshot.compiler_totals == before.compiler_totals &&
           std::ranges::all_of(snapshot.compiler_queues, [](const CompilerQueue& queue) {
             return queue.queue_size + queue.added + queue.removed == 0;
           });
  });
  return snapshot;
}

Snapshot dump_at_exit(Command command) {
  command.environment["MEMSTAT_AT_EXIT"] = "1";
  Host host(std::move(command));
  REQUIRE(host.finish().status == 0);
  return host.await_dump(1);
}

std::vector<std::string> lines_starting(const std::string& text, std::string_view prefix) {
  std::vector<std::string> found;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line.starts_with(prefix)) found.push_back(line);
  }
  return found;
}

// What lies between `before` and the next `after`. Empty where there is no `before`.
std::string between(const std::string& text, const std::string& before, char after) {
  const std::size_t found = text.find(before);
  if (found == std::string::npos) return {};
  const std::size_t start = found + before.size();
  return text.substr(start, text.find(after, start) - start);
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

struct LoggedTask {
  std::string method;
  int tier = 0;
  bool osr = false;
};

// -XX:+LogCompilation's queued tasks, by id.
std::map<std::int64_t, LoggedTask> queued_tasks(const fs::path& log) {
  std::map<std::int64_t, LoggedTask> tasks;
  for (const std::string& line : lines_starting(read_file(log), "<task_queued ")) {
    std::istringstream words(replaced(replaced(between(line, " method='", '\''), "&lt;", "<"), "&gt;", ">"));
    std::string holder;
    std::string name;
    std::string signature;
    words >> holder >> name >> signature;
    // The log has a slash before the address in a hidden class's name, where the JVM itself has a plus.
    holder = replaced(replaced(holder, "/0x", "+0x"), "/", ".");
    const std::string tier = between(line, " level='", '\'');
    tasks[std::stoll(between(line, " compile_id='", '\''))] = {
        fmt::format("{}::{}{}", holder, name, signature), tier.empty() ? 4 : std::stoi(tier),
        between(line, " compile_kind='", '\'') == "osr"};
  }
  return tasks;
}

// Before JDK 15 such a class has no address in its own name, and the log adds a number.
bool is_generated_class(const std::string& method) {
  return method.find("$$Lambda") != std::string::npos || method.find("LambdaForm$") != std::string::npos;
}

// The rows of `jcmd Compiler.memory`, largest first.
std::vector<Compilation> read_mem_stat(const std::string& table) {
  std::vector<Compilation> rows;
  for (const std::string& line : lines_starting(table, "c")) {
    std::istringstream text(line);
    const std::vector<std::string> words{std::istream_iterator<std::string>(text), {}};
    if (words[0] != "c1" && words[0] != "c2") continue;
    rows.push_back({.compile_id = std::stoll(words[words.size() - 3]),
                    .compiler = words[0] == "c1" ? "C1" : "C2",
                    .peak_arena_bytes = std::stoll(words[1])});
  }
  std::ranges::sort(rows, {},
                    [](const Compilation& row) { return std::pair(-row.peak_arena_bytes, row.compile_id); });
  return rows;
}

// Many loops in one method, each of which C2 unrolls and splits.
std::string spike_source() {
  std::string loops;
  for (int loop = 0; loop < 100; ++loop) {
    loops += fmt::format("for (int i = 1; i < n; i++) {{ a[i] += a[i - 1] * {}; sum ^= a[i]; }}\n", loop + 3);
  }
  return "public class Spike {\n static int spike(int[] a, int n) {\n int sum = 0;\n" + loops + R"(
      return sum;
    }
    public static void main(String[] arguments) {
      Steps.pause("ready");
      for (int round = 0; round < 20000; round++) spike(new int[40], 20 + round % 20);
      Steps.pause("compiled");
    }
  })";
}

// A JDK that is made of links, but for the launcher and a libjvm that objcopy has changed.
Jdk altered_jdk(const Jdk& jdk, const fs::path& home, const std::string& objcopy_option) {
  const char* script = R"(cp -RsL "$0/" "$1" && cd "$1" && rm bin/java lib/server/libjvm.so &&
      cp "$0/bin/java" bin && objcopy "$2" "$0/lib/server/libjvm.so" lib/server/libjvm.so)";
  const Outcome outcome = run({.arguments = {"sh", "-c", script, jdk.home, home, objcopy_option}});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return {jdk.version, home};
}

std::string note_on(const Snapshot& snapshot, std::string_view feature) {
  const auto found = std::ranges::find(snapshot.notes, feature, &Note::feature);
  return found == snapshot.notes.end() ? "" : found->reason;
}

}  // namespace

TEST_CASE("compilations and queues equal JDK 25's MemStat and JFR event", "[full]") {
  for (const Jdk& jdk : jdks({25})) {
    const TempDir folder;
    Host host(javac_run(jdk, {"-XX:CompileCommand=MemStat,*.*,collect",
                              record_event(folder, "jdk.CompilerQueueUtilization", "100 ms")}));
    host.await_line("compiled");
    const auto jvm_table = [&] {
      return read_mem_stat(
          run({.arguments = {jdk.tool("jcmd"), std::to_string(host.pid()), "Compiler.memory"}}).out);
    };
    // Both jcmd and JFR run Java code, so the JVM is asked again until nothing was compiled meanwhile.
    Snapshot ours;
    std::vector<Compilation> theirs;
    host.await("a quiet spell", [&] {
      ours = dump_when_idle(host);
      theirs = jvm_table();
      std::this_thread::sleep_for(std::chrono::milliseconds(300));
      return std::ranges::all_of(host.dump().compiler_queues,
                                 [](const CompilerQueue& queue) { return queue.added == 0; });
    });
    REQUIRE(host.finish().status == 0);

    REQUIRE(theirs.size() >= 20);
    REQUIRE(ours.compilations.size() == 100);
    for (std::size_t rank = 0; rank < 20; ++rank) {
      CAPTURE(rank, ours.compilations[rank].method);
      CHECK(ours.compilations[rank].compile_id == theirs[rank].compile_id);
      CHECK(ours.compilations[rank].compiler == theirs[rank].compiler);
      CHECK(ours.compilations[rank].peak_arena_bytes == theirs[rank].peak_arena_bytes);
    }

    const std::vector<JfrEvent> events = recorded_events(jdk, folder, "jdk.CompilerQueueUtilization");
    REQUIRE(ours.compiler_queues.size() == 2);
    for (const CompilerQueue& queue : ours.compiler_queues) {
      CAPTURE(queue.compiler, queue.total_added);
      const auto event = std::ranges::find_if(events, [&](const JfrEvent& each) {
        return each.at("compiler") == replaced(queue.compiler, "C", "c") && each.at("queueSize") == "0" &&
               std::stoll(each.at("totalAddedCount")) == queue.total_added;
      });
      REQUIRE(event != events.end());
      CHECK(std::stoll(event->at("totalRemovedCount")) == queue.total_removed);
      CHECK(std::stoll(event->at("peakQueueSize")) == queue.peak_queue_size);
      CHECK_FALSE(queue.estimated);
    }
  }
}

TEST_CASE("compilations and queues agree with LogCompilation", "[full]") {
  for (const Jdk& jdk : jdks({8, 11, 17, 21})) {
    CAPTURE(jdk.version);
    Arguments flags = {"-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation", "-XX:LogFile=log.xml",
                       "-XX:CICompilerCount=3"};
    if (jdk.version > 8) flags.push_back("-XX:-UseDynamicNumberOfCompilerThreads");
    Host host(javac_run(jdk, flags, {{"MEMSTAT_JIT", "print"}, {"MEMSTAT_AT_EXIT", "1"}}));
    const Outcome outcome = host.finish();
    REQUIRE(outcome.status == 0);
    const Snapshot snapshot = host.await_dump(1);
    const auto tasks = queued_tasks(host.directory() / "log.xml");

    const std::vector<std::string> printed = lines_starting(outcome.err, "memstat: compiled: ");
    CHECK(printed.size() > 500);
    for (const std::string& line : printed) {
      const LoggedTask& task = tasks.at(std::stoll(between(line, " id=", ' ')));
      if (jdk.version < 17 && is_generated_class(task.method)) continue;
      CAPTURE(line, task.method, task.osr);
      REQUIRE(line.ends_with(" " + task.method + (task.osr ? " (OSR)" : "")));
    }
    for (const Compilation& one : snapshot.compilations) {
      CAPTURE(one.method);
      // C1 can lower the tier of a task that has waited.
      CHECK(one.compiler == (tasks.at(one.compile_id).tier == 4 ? "C2" : "C1"));
    }

    REQUIRE(snapshot.compiler_queues.size() == 2);
    for (const CompilerQueue& queue : snapshot.compiler_queues) {
      CAPTURE(queue.compiler);
      const bool is_c2 = queue.compiler == "C2";
      const Count queued =
          std::ranges::count_if(tasks, [&](const auto& task) { return (task.second.tier == 4) == is_c2; });
      CHECK(queue.compiler_threads == (is_c2 ? 2 : 1));
      CHECK(queue.estimated == (jdk.version < 17));
      if (queue.estimated) {
        CHECK(queue.total_added <= queued);
        CHECK(queue.total_added >=
              std::ssize(lines_starting(outcome.err, "memstat: compiled: " + queue.compiler)));
      } else {
        CHECK(queue.total_added == queued);
      }
    }
  }
}

TEST_CASE("a method that makes C2 spike is named during it and after", "[full]") {
  for (const Jdk& jdk : jdks({17})) {
    const TempDir folder;
    write_file(folder / "Spike.java", spike_source());
    const std::string classes = folder.path().string() + ":" + (build_dir() / "tests/jvm").string();
    REQUIRE(run({.arguments = {jdk.tool("javac"), "-cp", classes, folder / "Spike.java"}}).status == 0);
    Host host({.arguments = {jdk.tool("java"), "-cp", classes, "-Xbatch", "-XX:NativeMemoryTracking=summary",
                             "Spike"},
               .environment = {{"MEMSTAT_PRINT", "0"}}});
    host.await_line("ready");
    host.send();

    Compilation running;
    host.await("the spike", [&] {
      const Snapshot snapshot = host.dump();
      if (!snapshot.running_compilations.empty()) running = snapshot.running_compilations.front();
      return running.arena_bytes > 10 * kMB && running.compiler == "C2";
    });
    CHECK(running.method == "Spike::spike([II)I");
    CHECK(running.peak_arena_bytes >= running.arena_bytes);

    host.await_line("compiled");
    const Snapshot snapshot = dump_when_idle(host);
    const Compilation& top = snapshot.compilations.at(0);
    CHECK(top.method == "Spike::spike([II)I");
    CHECK(top.compiler == "C2");
    CHECK(top.tier == 4);
    CHECK(top.peak_arena_bytes >= running.peak_arena_bytes);
    CHECK_THAT(between(describe(snapshot), "duration  method\n", '\n'), contains("Spike::spike"));

    const std::string nmt =
        run({.arguments = {jdk.tool("jcmd"), std::to_string(host.pid()), "VM.native_memory"}}).out;
    const std::string arena_line = between(nmt.substr(nmt.find("Compiler (reserved")), "(arena=", '\n');
    CAPTURE(arena_line, top.peak_arena_bytes, top.duration_ns);
    const Bytes nmt_peak_bytes = std::stoll(between(arena_line, "peak=", 'K')) * kKB;
    const Bytes peak_bytes = category(snapshot, "Compiler").arena.peak_bytes.value_or(0);
    CAPTURE(peak_bytes);
    CHECK(std::abs(peak_bytes - nmt_peak_bytes) < nmt_peak_bytes / 50);
  }
}

TEST_CASE("print mode logs the chosen methods at once and a table at exit") {
  for (const Jdk& jdk : jdks({21})) {
    Host host(short_run(jdk, {{"MEMSTAT_JIT", "print:java/lang/String.*"}}));
    host.await("a line", [&] { return !lines_starting(host.err(), "memstat: compiled: ").empty(); });
    const Outcome outcome = host.finish();
    CHECK(outcome.out == "before\nafter\n");
    const std::vector<std::string> printed = lines_starting(outcome.err, "memstat: compiled: C1 ");
    for (const std::string& line : printed) {
      CHECK_THAT(line, contains(" java.lang.String::"));
    }
    CHECK_THAT(outcome.err, contains("\nmemstat largest compilations\n"));
    const std::string totals = outcome.err.substr(outcome.err.find("memstat compiler totals"));
    CHECK(std::stoul(between(totals, "C1", '\n')) == printed.size());
  }
}

TEST_CASE("with MEMSTAT_JIT=off or with no compiler there are no JIT figures") {
  for (const Jdk& jdk : jdks({21})) {
    for (const Snapshot& snapshot : {dump_at_exit(short_run(jdk, {{"MEMSTAT_JIT", "off"}})),
                                     dump_at_exit({.arguments = jdk.java({"-Xint"}, {"Leak"})})}) {
      CHECK(snapshot.compilations.empty());
      CHECK(snapshot.compiler_queues.empty());
      CHECK(note_on(snapshot, "compilations").empty());
    }
  }
}

TEST_CASE("a missing symbol turns off only the feature that needs it", "[full]") {
  for (const Jdk& jdk : jdks({21})) {
    const auto dump_after = [&](const std::string& objcopy_option) {
      const TempDir folder;
      Command command = short_run(altered_jdk(jdk, folder / "jdk", objcopy_option), {});
      command.arguments.insert(command.arguments.begin() + 1, "-XX:+UseShenandoahGC");
      return dump_at_exit(command);
    };
    const Snapshot no_pools = dump_after("--strip-symbol=_ZN9ChunkPool6_poolsE");
    CHECK(no_pools.compilations.empty());
    CHECK_THAT(note_on(no_pools, "compilations"), contains("chunk pools"));
    CHECK(no_pools.compiler_queues.at(0).total_added > 0);

    const Snapshot no_queues = dump_after("--strip-symbol=MethodCompileQueue_lock");
    CHECK_FALSE(no_queues.compilations.empty());
    CHECK(no_queues.compiler_queues.empty());
    CHECK_THAT(note_on(no_queues, "compiler queues"), contains("no symbols"));

    const Snapshot stripped = dump_after("--strip-all");
    CHECK_THAT(note_on(stripped, "compilations"), contains("stripped"));
    CHECK_THAT(note_on(stripped, "compiler queues"), contains("stripped"));
    CHECK_FALSE(stripped.heap_regions.empty());
  }
}

}  // namespace memstat::test
