// The kernel's limits and filters: the shim must cost the host none of them, and still write a dump.
#include <sys/syscall.h>

#include <regex>
#include <set>
#include <thread>

#include "analyzer/read/json_reader.hpp"
#include "report/units.hpp"
#include "tests/preload/libc.hpp"
#include "tests/preload/scenario.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

std::set<std::string> matches_in(const std::string& text, const std::regex& pattern) {
  std::set<std::string> found;
  for (std::sregex_iterator match(text.begin(), text.end(), pattern); match != std::sregex_iterator();
       ++match) {
    found.insert((*match)[1]);
  }
  return found;
}

std::set<std::string> allowed_calls() {
  const std::string text = read_file(source_dir() / "tests/fixtures/allowed-system-calls.txt");
  return matches_in(text.substr(text.find("\n\n")), std::regex(R"((\w+))"));
}

Bytes printed_kb(Command command) {
  const Outcome outcome = run(std::move(command));
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  return std::stoll(outcome.out) * kKB;
}

}  // namespace

TEST_CASE("the manual lists the shim's system calls, and systemd and Docker allow each") {
  const std::string names =
      run({.arguments = {"grep", "-rhoP", R"(\bSYS_\K\w+)", source_dir() / "shim"}}).out;
  const std::set<std::string> made = matches_in(names, std::regex(R"((\w+))"));
  const std::set<std::string> allowed = allowed_calls();
  const std::string page = read_file(source_dir() / "docs/safety.md");
  const std::set<std::string> listed =
      matches_in(page.substr(page.find("## System calls")), std::regex("`(\\w+)`"));
  CHECK(made.contains("openat"));
  CHECK_FALSE(allowed.contains("mincore"));
  for (const std::string& call : made) {
    CAPTURE(call);
    CHECK(allowed.contains(call));
    CHECK(listed.contains(call));
  }
}

TEST_CASE("a JVM and its dumps live under a filter that kills for any other call") {
  std::string source = "#include <sys/syscall.h>\n";
  for (const std::string& call : allowed_calls()) {
    source.append("#ifdef SYS_").append(call).append("\nSYS_").append(call).append("\n#endif\n");
  }
  const std::set<std::string> numbers =
      matches_in(run({.arguments = {"cc", "-E", "-P", "-"}}, source).out, std::regex(R"((\d+))"));
  for (const Jdk& jdk : jdks({21})) {
    Arguments arguments = {native_host("sandbox")};
    arguments.insert(arguments.end(), numbers.begin(), numbers.end());
    arguments.emplace_back("--");
    std::ranges::copy(jdk.java({"-Xmx64m"}, {"Workload"}), std::back_inserter(arguments));
    Host host(
        {.arguments = arguments,
         .environment = {{"MEMSTAT_LEVEL", "detail"}, {"MEMSTAT_HOLDERS", "all"}, {"MEMSTAT_AT_EXIT", "1"}}});
    const Snapshot snapshot = host.dump_at("idle");
    finish_cleanly(host);
    CHECK(resident_bytes(snapshot, RowKind::category, "Java Heap") > 0);
    CHECK_FALSE(snapshot.holders.empty());
  }
}

TEST_CASE("a refused system call turns no live block into freed memory") {
  const int call =
      GENERATE(SYS_mincore, SYS_pread64, SYS_process_vm_readv, SYS_membarrier, SYS_mremap, SYS_madvise);
  Host host(scenario({"leak_with_a_refused_call", std::to_string(call)}));
  const Snapshot snapshot = host.dump_at("leaked");
  finish_cleanly(host);
  CAPTURE(call, describe(snapshot));
  CHECK(category(snapshot, "Program").malloc.bytes == 20'000'000);
  CHECK(resident_bytes(snapshot, RowKind::category, "Program") > 19'500'000);
  CHECK(resident_bytes(snapshot, RowKind::allocator) < 256 * kKB);
  CHECK((std::ranges::count(snapshot.notes, feature::kResident, &Note::feature) > 0) ==
        (call == SYS_pread64 || call == SYS_process_vm_readv));
}

TEST_CASE("a kernel without process_vm_readv costs a dump nothing") {
  Host host(scenario({"leak_without_process_vm_readv"}, {{"MEMSTAT_HOLDERS", "all"}}));
  const Snapshot snapshot = host.dump_at("leaked");
  finish_cleanly(host);
  CAPTURE(describe(snapshot));
  CHECK(std::ranges::count(snapshot.notes, feature::kResident, &Note::feature) == 0);
  CHECK_FALSE(snapshot.holders.empty());
  CHECK(resident_bytes(snapshot, RowKind::category, "Program") > 19'500'000);
}

TEST_CASE("mlockall locks the host's memory and not the shim's") {
  if (run(scenario({"lock_all_memory"})).status != 0) return skip("locking memory needs CAP_IPC_LOCK");
  const Bytes plain_bytes = printed_kb(scenario({"lock_all_memory"}));
  CHECK(printed_kb(with_shim(scenario({"lock_all_memory"}))) - plain_bytes < 5 * kMB);
  // Then all that the shim has mapped so far is filled, but nothing later.
  CHECK(printed_kb(with_shim(scenario({"lock_all_memory", "raw"}))) - plain_bytes < 20 * kMB);
}

TEST_CASE("the shim's memory does not count against RLIMIT_MEMLOCK") {
  Host host({.arguments = {native_host("locked")}});
  finish_cleanly(host);
}

TEST_CASE("the shim takes little address space") {
  // musl's first blocks lie in the spare ends of the program's and the libraries' data, which can be far
  // apart.
  CHECK(printed_kb(with_shim(scenario({"print_address_space"}))) -
            printed_kb(scenario({"print_address_space"})) <
        (on_musl() ? 24 : 16) * kMB);
}

TEST_CASE("a host at its limit of descriptors gets a whole dump, and keeps them all") {
  Host host(
      scenario(GENERATE(Arguments{"use_up_descriptors"}, Arguments{"use_up_descriptors", "with a thread"})));
  CHECK(host.dump_at("used up").resident.rss_bytes > 0);
  finish_cleanly(host);
}

TEST_CASE("a host at its limit of mappings gets a dump") {
  const Count limit = std::stoll(read_file("/proc/sys/vm/max_map_count"));
  if (limit > 2'000'000) return skip("vm.max_map_count is too high to reach");
  Host host(scenario({"use_up_mappings"}));
  CHECK(host.dump_at("used up").resident.mapping_count > limit - 100);
  finish_cleanly(host);
}

TEST_CASE("thousands of the deepest stacks fit in a dump") {
  Host host(scenario({"allocate_from_deep_stacks"}, {{"MEMSTAT_DEPTH", "40"}}));
  CHECK(host.dump_at("allocated").sites.size() >= 5000);
  finish_cleanly(host);
}

TEST_CASE("a deep stack that recurs is told from one that only has its stale frames") {
  Host host(scenario({"allocate_over_stale_frames"}, {{"MEMSTAT_DEPTH", "5"}}));
  const Snapshot snapshot = host.dump_at("allocated");
  std::map<std::string, std::int64_t> blocks_by_caller;
  for (const Site& site : snapshot.sites) {
    if (site.frames.at(0).function == "allocate_a_byte")
      blocks_by_caller[site.frames.at(2).function] += site.malloc->count;
  }
  CHECK(blocks_by_caller["recurse"] == Count{2} * 64 * 300);
  CHECK(blocks_by_caller["alternate_stacks"] == Count{2} * 64);
  finish_cleanly(host);
}

TEST_CASE("a host with large thread-local storage gets timed dumps") {
  Host host({.arguments = {native_host("large_storage")}, .environment = {{"MEMSTAT_INTERVAL", "50ms"}}});
  CHECK(host.await_dump(1).process->trigger == Trigger::interval);
  finish_cleanly(host);
}

TEST_CASE("a host that becomes a daemon keeps its timed dumps") {
  Host host(scenario(GENERATE(Arguments{"become_a_daemon"}, Arguments{"become_a_daemon", "by daemon()"}),
                     {{"MEMSTAT_INTERVAL", "50ms"}}));
  // The process that we started has ended, so its own waits would give up.
  const auto has_dumped = [&] {
    const auto pids = matches_in(host.out(), std::regex(R"(pid (\d+)\n)"));
    return !pids.empty() && fs::exists(host.directory() / ("memstat." + *pids.begin() + ".2.txt"));
  };
  for (int round = 0; round < 3000 && !has_dumped(); ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  CHECK(has_dumped());
  finish_cleanly(host);
}

TEST_CASE("timed dumps go on when the pid changes, as after a restore") {
  Host host(scenario({"change_pid"}, {{"MEMSTAT_INTERVAL", "50ms"}, {"MEMSTAT_KEEP", "1000"}}));
  host.await_line("changed");
  host.await("a dump under the new pid", [&] {
    return std::ranges::any_of(fs::directory_iterator(host.directory()), [](const fs::path& file) {
      return file.filename().native().starts_with("memstat.0.");
    });
  });
  finish_cleanly(host);
}

TEST_CASE("only its owner can write a dump, whatever the umask") {
  Host host(scenario({"clear_the_umask"}));
  host.dump_at("cleared");
  finish_cleanly(host);
  CHECK((fs::status(host.dump_path(1)).permissions() & (fs::perms::group_write | fs::perms::others_write)) ==
        fs::perms::none);
}

}  // namespace memstat::test
