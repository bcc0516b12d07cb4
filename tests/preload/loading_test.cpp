// Start-up, the loader, other preloaded libraries and stack walking.
#include "shim/arch/cpu.hpp"
#include "tests/preload/scenario.hpp"

namespace memstat::test {
namespace {

std::string before_shim(const std::string& library) {
  return library + ":" + shim_path().string();
}

}  // namespace

TEST_CASE("dlsym may allocate before the shim's constructor has run") {
  for (const char* order : {"ALLOCATE_FIRST", "LOOK_UP_FIRST"}) {
    CAPTURE(order);
    Host host(scenario({"idle"}, {{"LD_PRELOAD", native_host("libearly.so")}, {order, "1"}}));
    const Blocks blocks = category(host.dump_at("idle"), "Lib early").malloc;
    CHECK(blocks.bytes == 1009);
    CHECK(blocks.peak_bytes >= 5003);
    finish_cleanly(host);
  }
}

TEST_CASE("an allocator that comes first is reported, never shown as zero") {
  for (const std::string& allocator : allocators()) {
    if (allocator.empty()) continue;
    CAPTURE(allocator);
    Host host(scenario({"start_100_threads"}, {{"LD_PRELOAD", before_shim(allocator)}}));
    host.dump_at("before");
    const Snapshot snapshot = host.dump_at("running");
    CHECK(snapshot.incomplete);
    CHECK(category(snapshot, "Thread").threads == 101);
    CHECK_THAT(read_file(host.dump_path(2)), contains("put libmemstat.so first"));
    CHECK_THAT(finish_cleanly(host).err, contains("warning: malloc does not reach libmemstat.so"));
  }
}

TEST_CASE("a program's own stub for malloc does not mislead the shim") {
  std::vector<std::string> preloads = allocators();
  preloads.push_back(native_host("libforwarding.so"));
  preloads.push_back(before_shim(native_host("libforwarding.so")));
  for (const std::string& preload : preloads) {
    CAPTURE(preload);
    Host host({.arguments = {native_host("fixed_address")}, .environment = {{"LD_PRELOAD", preload}}});
    const Snapshot snapshot = host.dump_at("allocated");
    // A tool in front of the shim is the caller that it sees.
    const bool has_tool_in_front = preload == preloads.back();
    CHECK(category(snapshot, "Program").malloc.bytes == (has_tool_in_front ? 2003 : 1009 + 2003));
    CHECK((category(snapshot, "Lib forwarding").malloc.bytes >= 1009) == has_tool_in_front);
    CHECK_FALSE(snapshot.incomplete);
    finish_cleanly(host);
  }
}

TEST_CASE("dynamic TLS of 100 libraries does not recurse into the hooks") {
  const TempDir copies;
  for (int number = 0; number < 100; ++number) {
    fs::copy_file(native_host("libplain.so"), copies / (std::to_string(number) + ".so"));
  }
  Command command = scenario({"load_100_libraries_with_tls"});
  command.directory = copies.path();
  survive_constant_dumps(command);
}

TEST_CASE("loaded late by dlopen, the shim says that it sees nothing") {
  Process host(scenario({"load_the_shim_late", shim_path()}));
  host.await_line("loaded");
  host.signal(SIGUSR2);
  host.await("a dump", [&] { return host.err().find("Total:") != std::string::npos; });
  CHECK_THAT(finish_cleanly(host).err, contains("put it first in LD_PRELOAD"));
}

TEST_CASE("blocks may cross to and from an RTLD_DEEPBIND plugin") {
  Host host(scenario({"trade_blocks_with_a_deep_bound_plugin"}));
  CHECK(category(host.dump_at("traded"), "Program").malloc.peak_bytes >= 5003);
  finish_cleanly(host);
}

TEST_CASE("a free that bypasses the shim is settled when its address returns") {
  Host host(scenario({"free_behind_the_shims_back"}));
  const Blocks blocks = category(host.dump_at("freed"), "Program").malloc;
  CHECK(blocks.bytes == 211 + 2111);
  CHECK(blocks.count == 2);
  finish_cleanly(host);
}

TEST_CASE("dlopen still searches its caller's RUNPATH") {
  const TempDir folder;
  fs::create_directory(folder / "siblings");
  fs::copy_file(native_host("libplain.so"), folder / "libplain.so");
  fs::copy_file(native_host("libplain.so"), folder / "siblings/libsibling.so");
  Command command = scenario({"open_a_sibling_by_runpath"});
  command.directory = folder.path();
  Host host(command);
  finish_cleanly(host);
}

TEST_CASE("stack walking never waits for the loader's lock") {
  survive_constant_dumps(scenario({"allocate_under_the_loaders_lock"}, kDeepStacks));
}

TEST_CASE("a C host gets no C++ runtime or unwinder from the shim") {
  Host host(scenario({"unwind_through_cpp"}, kDeepStacks));
  finish_cleanly(host);
}

TEST_CASE("a walk stops at generated code with a wild frame pointer") {
  Host host(scenario({"allocate_from_generated_code"}, kDeepStacks));
  const Snapshot snapshot = host.dump_at("allocated");
  CHECK(category(snapshot, "Unknown").malloc.bytes == 1031);
  CHECK(site_in(snapshot, "strdup").malloc->bytes == 17);
  finish_cleanly(host);
}

TEST_CASE("allocating at known sites makes no system call") {
  Host host(scenario({"allocate_without_system_calls"}, kDeepStacks));
  CHECK(finish_cleanly(host).out == "none\n");
}

TEST_CASE("a host that loads libunwind after the shim did keeps its files") {
  if (!system_library(os::kLibunwindName)) return;
  Host host(scenario({"unwind_with_libunwind"}, kDeepStacks));
  finish_cleanly(host);
}

}  // namespace memstat::test
