// The shim must not block or crash its host, nor take a signal that the host sends for its own ends.
#include "analyzer/read/json_reader.hpp"
#include "tests/preload/libc.hpp"
#include "tests/preload/scenario.hpp"

namespace memstat::test {

TEST_CASE("a host with a handler gets no dump for signals to itself, to its children or by timer") {
  Host host(scenario({"signal_within_the_family"}));
  finish_cleanly(host);
  CHECK(fs::is_empty(host.directory()));
}

TEST_CASE("a flood of signals does not starve the host") {
  Host host(scenario({"work_under_a_flood_of_signals"}, {{"MEMSTAT_OUTPUT", "dump"}}));
  finish_cleanly(host);
  CHECK(fs::exists(host.directory() / "dump.txt"));
}

TEST_CASE("a host without a handler that signals itself gets a dump, even one that had to wait") {
  Host host(scenario({"signal_itself_often"}, {{"MEMSTAT_OUTPUT", "dump"}}));
  host.await_line("signalled");
  host.await("a dump with the last block", [&] {
    return category(read_json(read_file(host.directory() / "dump.json")), "Program").malloc.bytes == 7001;
  });
  finish_cleanly(host);
}

TEST_CASE("a crash handler, a cancellation and an old pthread_kill work inside hooks") {
  const std::string name =
      GENERATE("fault_inside_a_hook", "cancel_asynchronously", "ask_whether_a_thread_has_ended");
  CAPTURE(name);
  if (on_musl() && name.starts_with("ask")) return skip("musl has no old pthread_kill");
  Host host(scenario({name}));
  finish_cleanly(host);
}

TEST_CASE("a terminal that nobody reads does not keep a host from ending") {
  Host host(scenario({"run_on_an_unread_terminal", GENERATE("have_had_a_thread", "end_with_the_last_thread")},
                     {{"MEMSTAT_AT_EXIT", "1"}}));
  finish_cleanly(host);
  CHECK(host.await_dump(1).process->trigger == Trigger::exit);
}

TEST_CASE("a debug file that shrinks harms nothing") {
  const std::string split = "objcopy --only-keep-debug " + native_host("libunnamed.so") +
                            " libsplit.debug; objcopy -S --add-gnu-debuglink=libsplit.debug " +
                            native_host("libunnamed.so") + " libsplit.so";
  Host host(after_shell(split, scenario({"truncate_a_debug_file"})));
  CHECK(site_in(host.dump_at("truncated"), "hidden_second").malloc->bytes == 2003);
  finish_cleanly(host);
}

TEST_CASE("a library without a build id has one record, however often it is loaded") {
  Host host(scenario({"reload_a_library"}));
  CHECK(site_in(host.dump_at("reloaded"), "allocate_first").malloc->count == 300);
  finish_cleanly(host);
}

TEST_CASE("records of blocks that were freed past the hooks do not crash a dump") {
  Host host(scenario({"leave_stale_records"}));
  host.dump_at("stale");
  host.dump_at("still stale");
  finish_cleanly(host);
}

TEST_CASE("a program with a sanitizer runs, untracked and with a warning") {
  const std::string sanitizer = GENERATE("address", "leak", "thread");
  // See tests/core/thread_tests.sh.
  const Arguments arguments = {"setarch", "-R", "env", "LD_PRELOAD=" + shim_path().string(),
                               native_host(sanitizer + "_sanitized")};
  if (run({.arguments = {"setarch", "-R", "true"}}).status != 0) return skip("setarch -R is refused");
  const Outcome outcome = run({.arguments = arguments});
  CAPTURE(sanitizer);
  CHECK(outcome.status == 0);
  CHECK(outcome.err == "memstat: warning: this program has a sanitizer, so nothing is tracked\n");
}

}  // namespace memstat::test
