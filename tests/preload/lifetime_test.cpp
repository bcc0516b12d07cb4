// Signals, descriptors, threads, fork and exit: the host sees what it would see without the shim.
#include "analyzer/read/json_reader.hpp"
#include "tests/preload/scenario.hpp"

namespace memstat::test {

TEST_CASE("a host sees the same descriptors, signals, errno and status") {
  const Outcome untracked = run(scenario({"print_what_a_host_can_see"}));
  REQUIRE(untracked.status == 42);
  for (Variables settings : {Variables{}, kDeepStacks}) {
    settings["MEMSTAT_PRINT"] = "0";
    Host host(scenario({"print_what_a_host_can_see"}, settings));
    host.dump_at("ready");
    const Outcome tracked = host.finish();
    CHECK(tracked.status == untracked.status);
    CHECK(tracked.out == untracked.out);
    CHECK(tracked.err == untracked.err);
  }
}

TEST_CASE("a forked child keeps none of a dump's descriptors, and all of the host's", "[full]") {
  // A standard error that is no file is opened anew.
  survive_constant_dumps(after_shell(GENERATE("true", "exec 2>/dev/null"), scenario({"fork_during_dumps"})));
}

TEST_CASE("a single-threaded program gives a dump while it sleeps") {
  Host host({.arguments = {"sleep", "1000"}});
  const std::string process = "/proc/" + std::to_string(host.pid());
  host.await("its sleep",
             [&] { return read_file(process + "/stat").find("(sleep) S") != std::string::npos; });
  CHECK(host.dump().process->program == "sleep");
  CHECK(host.dump().process->dump_number == 2);
  CHECK_THAT(read_file(process + "/status"), contains("Threads:\t1\n"));
  CHECK(host.running());
}

TEST_CASE("a host's own handler is still called") {
  Host host(scenario({"install_own_handlers"}));
  for (const char* step : {"signal", "sigaction", "one shot", "ignored"}) {
    host.dump_at(step);
  }
  finish_cleanly(host);
}

TEST_CASE("a host may put back the shim's handler that it found") {
  Host host(scenario({"restore_the_shims_handler"}));
  host.dump_at("restored");
  finish_cleanly(host);
}

TEST_CASE("a dump fits on a small signal stack") {
  Host host(scenario({"take_signals_on_a_small_stack"}, kDeepStacks));
  host.dump_at("ready");
  finish_cleanly(host);
}

TEST_CASE("the shim's thread takes none of the host's signals") {
  survive_constant_dumps(scenario({"wait_for_sigterm"}));
}

TEST_CASE("dumps do not deadlock with stdio or malloc") {
  survive_constant_dumps(scenario({"keep_using_streams"}));
  survive_constant_dumps(scenario({"keep_using_streams", "on threads too"}));
}

TEST_CASE("a file that reuses a closed descriptor is left alone") {
  for (const Arguments& arguments :
       {Arguments{"reuse_descriptors"}, Arguments{"reuse_descriptors", "for appending"}}) {
    CAPTURE(arguments);
    Host host(scenario(arguments, kDeepStacks));
    host.dump_at("reused");
    finish_cleanly(host);
    CHECK(read_file(host.directory() / "data") == "precious");
  }
}

TEST_CASE("a running dump gives up a descriptor that the host takes over") {
  Host host(scenario({"take_over_the_dumps_descriptor"}, {{"MEMSTAT_PRINT", "0"}}));
  finish_cleanly(host);
  // One write can already be past its check. The whole dump has 5 MB.
  CHECK(fs::file_size(host.directory() / "data") <= 32 << 10);
}

TEST_CASE("a standard error that nobody reads neither kills nor stops a host") {
  for (const char* redirection :
       {"exec 2> >(:); wait $!",
        "mkfifo pipe; exec 2<>pipe; dd if=/dev/zero of=pipe oflag=nonblock bs=4096 2>/dev/null"}) {
    CAPTURE(redirection);
    Host host(after_shell(redirection, scenario({"idle"})));
    host.dump_at("idle");
    finish_cleanly(host);
  }
}

TEST_CASE("fork copies no held lock", "[full]") {
  survive_constant_dumps(scenario({"fork_under_load"}, kDeepStacks));
}

TEST_CASE("the host's fork handlers may allocate under its own locks") {
  survive_constant_dumps(scenario({"fork_with_allocating_handlers"}));
}

TEST_CASE("a forked child dumps its own memory, and only when asked") {
  Host host(scenario({"fork_and_dump"}, {{"MEMSTAT_OUTPUT", "dump"}, {"MEMSTAT_AT_EXIT", "1"}}));
  host.await_line("forked");
  std::vector<Snapshot> dumps;
  for (const fs::path& file : fs::directory_iterator(host.directory())) {
    if (file.extension() == ".json") dumps.push_back(read_json(read_file(file)));
  }
  finish_cleanly(host);
  REQUIRE(dumps.size() == 1);
  CHECK(dumps[0].process->trigger == Trigger::signal);
  CHECK(category(dumps[0], "Program").malloc.bytes == 1009 + 2003);
  CHECK(category(read_json(read_file(host.directory() / "dump.json")), "Program").malloc.bytes == 1009);
}

TEST_CASE("a vfork child changes nothing in its parent") {
  Host host(scenario({"reset_signals_after_vfork"}, {{"MEMSTAT_AT_EXIT", "1"}}));
  CHECK(host.dump_at("reset").process->trigger == Trigger::signal);
  finish_cleanly(host);
  CHECK(host.await_dump(2).process->trigger == Trigger::exit);
}

TEST_CASE("hooks and static TLS fit on the smallest thread stack") {
  Host host(scenario({"use_the_smallest_stack"}, kDeepStacks));
  finish_cleanly(host);
  CHECK(category(host.await_dump(1), "Program").malloc.peak_bytes > 0);
  const std::string tls_bytes =
      run({.arguments = {"sh", "-c", R"(readelf -lW "$0" | awk '$1 == "TLS" { print $6 }')", shim_path()}})
          .out;
  CHECK(std::stoi(tls_bytes, nullptr, 16) <= 256);
}

TEST_CASE("pthread_getattr_np, which allocates under a lock, does not hang") {
  survive_constant_dumps(scenario({"ask_for_thread_attributes"}));
}

TEST_CASE("a single-threaded host can call unshare and setns") {
  Host host(scenario({"enter_namespaces"}));
  host.dump_at("alone");
  host.dump_at("alone again");
  finish_cleanly(host);
}

TEST_CASE("frees after TLS destructors leave no state behind") {
  Host host(scenario({"free_after_destructors"}));
  host.dump_at("warm");
  const Snapshot before = host.dump_at("before");
  const Snapshot after = host.dump_at("after");
  finish_cleanly(host);
  CHECK(category(after, "Thread").threads == 1);
  CHECK(after.total_malloc->bytes == before.total_malloc->bytes);
  // A leak of the smallest record for each thread would be 320 KB.
  CHECK(category(after, "Memstat").committed_bytes - category(before, "Memstat").committed_bytes < 200 << 10);
}

TEST_CASE("exit among allocating threads keeps its status and whole dumps") {
  for (int round = 0; round < 20; ++round) {
    Host host(scenario(round % 2 == 0 ? Arguments{"exit_under_load"} : Arguments{"exit_under_load", "_exit"},
                       {{"MEMSTAT_AT_EXIT", "1"}}));
    CHECK(host.finish().status == 7);
    CHECK(host.await_dump(1).process->trigger == Trigger::signal);
    CHECK(host.await_dump(2).process->trigger == Trigger::exit);
    CHECK(std::distance(fs::directory_iterator(host.directory()), {}) == 4);
  }
}

TEST_CASE("a process ends with the host's last thread") {
  Host host(scenario({"end_with_the_last_thread"}, {{"MEMSTAT_AT_EXIT", "1"}}));
  CHECK(finish_cleanly(host).out == "last\n");
  CHECK(host.await_dump(1).process->trigger == Trigger::exit);
}

TEST_CASE("no hook is a cancellation point") {
  Host host(scenario({"cancel_an_allocating_thread"}, kDeepStacks));
  host.await_line("cancelled");
  host.await_dump(1);
  finish_cleanly(host);
}

}  // namespace memstat::test
