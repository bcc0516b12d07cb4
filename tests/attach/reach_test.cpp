// Which JVMs can be entered, and what is said of the others.
#include <fmt/format.h>
#include <unistd.h>

#include "tests/attach/support.hpp"

namespace memstat::test {
namespace {

// Each command gives the cause in one line, and inspect gives what /proc shows.
void check_refusal(pid_t pid, const std::string& cause) {
  CAPTURE(cause);
  const Outcome attach = enter("attach", pid);
  INFO(attach.err);
  CHECK(attach.status == 2);
  CHECK(attach.err.find(cause) != std::string::npos);
  CHECK(std::ranges::count(attach.err, '\n') == 1);
  const Inspection found = inspect(pid);
  CHECK(found.err.find(cause) != std::string::npos);
  CHECK(found.explanation["findings"].empty());
  CHECK(found.explanation["notes"].dump().find(cause) != std::string::npos);
  CHECK(resident_bytes(found.dump, RowKind::library, "libc") > 0);
  CHECK(has_note(found.dump, cause));
  CHECK(enter("inspect", pid).out.find("  RSS ") != std::string::npos);
}

void check_unharmed(Process& process) {
  CHECK(finish_cleanly(process).out.find("Full thread dump") == std::string::npos);
}

// Runs the command as pid 1 of new namespaces, once `setup` has made its mounts. Empty where those are not
// allowed.
std::optional<Command> contained(const std::string& setup, Command command) {
  Arguments unshare = {"unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"};
  if (geteuid() != 0) unshare.emplace_back("--map-root-user");
  Command probe{.arguments = unshare};
  probe.arguments.emplace_back("true");
  if (run(probe).status != 0) {
    skip("namespaces cannot be made here");
    return std::nullopt;
  }
  command = after_shell(setup, command);
  command.arguments.insert(command.arguments.begin(), unshare.begin(), unshare.end());
  return command;
}

pid_t child_of(const Process& process) {
  const std::string pid = std::to_string(process.pid());
  return std::stoi(read_file("/proc/" + pid + "/task/" + pid + "/children"));
}

// A /tmp of its own with the classes in it, and no sight of the library. The JDK stays, even from under /tmp.
std::string private_tmp(const Jdk& jdk, const std::string& options) {
  return fmt::format(
      R"(cd '{0}' && {{ mount -t tmpfs -o {1} none /tmp && mount -t tmpfs none /var/tmp && mkdir -p '{2}' &&
    mount --no-canonicalize --rbind /proc/self/fd/9 '{2}'; }} 9<'{2}' && cp ./*.class /tmp && cd /tmp &&
    {{ mount -t tmpfs none '{3}' 2>/dev/null || true; }})",
      troubles_folder().string(), options, jdk.home.string(), shim_path().parent_path().string());
}

}  // namespace

TEST_CASE("a JVM in other mount and pid namespaces is inspected and attached") {
  for (const Jdk& jdk : jdks({8, 21})) {
    CAPTURE(jdk.version);
    const auto command = contained(private_tmp(jdk, jdk.version == 8 ? "exec" : "noexec"),
                                   troubles(jdk, {"zlib"}, {}, "/tmp"));
    if (!command) return;
    Process container(*command);
    container.await_line("ready");
    const pid_t pid = child_of(container);
    const Inspection found = inspect(pid);
    INFO(found.err);
    CHECK(found.dump.process.value_or(ProcessInfo()).pid == 1);
    CHECK(found.finding("held_by", "Troubles.compressors")["owner"] == "Zlib");

    const TempDir folder;
    write_file(folder / "rules.toml", "[[rule]]\ncategory = \"Ours\"\nfunction = \"*Unsafe_*\"\n");
    REQUIRE(enter("attach", pid, {"--rules", folder / "rules.toml"}).status == 0);
    container.send();
    container.await_line("allocated");
    CHECK(category(dump_of(pid), "Ours").malloc.count >= 1000);
    for (const char* parent : {"/root/tmp", "/root/var/tmp"}) {
      for (const auto& entry : fs::directory_iterator("/proc/" + std::to_string(pid) + parent)) {
        CHECK_FALSE(entry.path().filename().string().starts_with("memstat"));
        CHECK_FALSE(entry.path().filename().string().starts_with(".attach_pid"));
      }
    }
    check_unharmed(container);
  }
}

TEST_CASE("root enters another user's JVM, and a stranger is refused") {
  if (geteuid() != 0) return skip("it needs root");
  const auto as_user = [](int id, Command command) {
    const std::string number = std::to_string(id);
    command.arguments.insert(command.arguments.begin(),
                             {"setpriv", "--reuid", number, "--regid", number, "--clear-groups"});
    command.directory = "/";
    return command;
  };
  const TempDir folder;
  fs::permissions(folder.path(), fs::perms::others_read | fs::perms::others_exec, fs::perm_options::add);
  fs::copy(memstat_path(), folder.path());
  for (const auto& entry : fs::directory_iterator(troubles_folder())) {
    if (entry.path().extension() == ".class") fs::copy(entry, folder.path());
  }
  for (const Jdk& jdk : jdks({17})) {
    constexpr int kOwner = 60'001;
    if (run(as_user(kOwner, {.arguments = {jdk.tool("java"), "-version"}})).status != 0)
      return skip("other users cannot run the JDK");
    Process jvm(as_user(kOwner, troubles(jdk, {"zlib"}, {"-XX:-UsePerfData"}, folder.path())));
    jvm.await_line("ready");
    const Outcome stranger =
        run(as_user(kOwner + 1, {.arguments = {folder / "memstat", "inspect", std::to_string(jvm.pid())}}));
    CHECK(stranger.status == 2);
    CHECK(stranger.err.find("permission denied; run as") != std::string::npos);
    CHECK(inspect(jvm.pid()).finding("held_by", "Troubles.compressors")["owner"] == "Zlib");
    REQUIRE(enter("attach", jvm.pid()).status == 0);
    CHECK(category(dump_of(jvm.pid()), "Zlib").malloc.bytes > 50 * kMB);
    check_unharmed(jvm);
  }
}

TEST_CASE("a JVM whose flags forbid it is refused with the flag") {
  const std::pair<Arguments, std::string> cases[] = {
      {{"-XX:+DisableAttachMechanism"}, "attach is disabled; remove -XX:+DisableAttachMechanism"},
      {{"-XX:+DisableAttachMechanism", "-XX:-UsePerfData"}, "attach is disabled; remove"},
      {{"-XX:-EnableDynamicAgentLoading"}, "agents are disabled; remove -XX:-EnableDynamicAgentLoading"},
  };
  for (const Jdk& jdk : jdks({21})) {
    for (const auto& [flags, cause] : cases) {
      Process jvm(troubles(jdk, {}, flags));
      jvm.await_line("ready");
      check_refusal(jvm.pid(), cause);
      check_unharmed(jvm);
    }
  }
}

TEST_CASE("no process gets a SIGQUIT that would end it") {
  Process other({.arguments = {"cat"}});
  other.send("ready\n");
  other.await_line("ready");
  check_refusal(other.pid(), "not a HotSpot JVM");
  check_unharmed(other);

  for (const Jdk& jdk : jdks({8, 25})) {
    CAPTURE(jdk.version);
    Process jvm(troubles(jdk, {}, {"-Xrs"}));
    jvm.await_line("ready");
    const fs::path socket = "/tmp/.java_pid" + std::to_string(jvm.pid());
    jvm.await("its socket", [&] { return fs::exists(socket); });
    CHECK(inspect(jvm.pid()).err.empty());
    fs::remove(socket);
    check_refusal(jvm.pid(), "could end it");
    check_unharmed(jvm);
  }
}

TEST_CASE("a program that has libjvm.so, but no JVM, gets no SIGQUIT", "[full]") {
  const auto python = find_program("python3");
  if (!python) return;
  for (const Jdk& jdk : jdks({17})) {
    Process host({.arguments = {*python, "-uc", R"(
import ctypes, os, signal, sys, threading
ctypes.CDLL(sys.argv[1])
signal.signal(signal.SIGQUIT, lambda *_: os._exit(3))
threading.Thread(target=threading.Event().wait, daemon=True).start()
print("ready")
sys.stdin.read())",
                                jdk.home / "lib/server/libjvm.so"}});
    host.await_line("ready");
    check_refusal(host.pid(), "could end it");
    check_unharmed(host);
  }
}

TEST_CASE("a JVM that is about to reach its limit is not pushed over it") {
  // The files of both versions, where either would have them.
  const std::string full_cgroup =
      R"(mount -t tmpfs none /sys/fs/cgroup && for group in "" $(cut -d: -f3 /proc/self/cgroup); do
    for folder in /sys/fs/cgroup{,/memory}"$group"; do mkdir -p "$folder" && (cd "$folder" &&
      echo 1000000000 | tee memory.max >memory.limit_in_bytes && echo 990000000 | tee memory.current >memory.usage_in_bytes &&
      echo 0 >memory.swap.max && echo 1000000000 >memory.memsw.limit_in_bytes && echo 990000000 >memory.memsw.usage_in_bytes &&
      printf '%s 990000000\n' anon total_rss >memory.stat && printf '%s 0\n' file shmem total_cache total_shmem >>memory.stat)
    done; done)";
  for (const Jdk& jdk : jdks({17})) {
    const auto command = contained(private_tmp(jdk, "rw") + " && " + full_cgroup,
                                   troubles(jdk, {}, {"-XX:-UseContainerSupport"}, "/tmp"));
    if (!command) return;
    Process container(*command);
    container.await_line("ready");
    check_refusal(child_of(container), "its cgroup has only 9.5MB left; raise the limit");
    check_unharmed(container);
  }
}

TEST_CASE("a stopped JVM, a thread and an ended process are refused") {
  for (const Jdk& jdk : jdks({17})) {
    Process jvm(troubles(jdk, {}));
    jvm.await_line("ready");
    const fs::path proc = "/proc/" + std::to_string(jvm.pid());
    jvm.signal(SIGSTOP);
    jvm.await("its stop", [&] { return read_file(proc / "status").find("(stopped)") != std::string::npos; });
    check_refusal(jvm.pid(), "it is stopped");
    jvm.signal(SIGCONT);
    const pid_t thread = std::stoi(std::next(fs::directory_iterator(proc / "task"))->path().filename());
    CHECK(enter("inspect", thread).err.find("its process is " + std::to_string(jvm.pid())) !=
          std::string::npos);
    check_unharmed(jvm);
    const Outcome ended = enter("inspect", jvm.pid());
    CHECK(ended.status == 2);
    CHECK(ended.err.find("no such process") != std::string::npos);
  }
}

TEST_CASE("a JVM with a read-only /tmp is refused") {
  for (const Jdk& jdk : jdks({17})) {
    const auto command =
        contained(private_tmp(jdk, "rw") + " && mount -o remount,ro /tmp", troubles(jdk, {}, {}, "/tmp"));
    if (!command) return;
    Process container(*command);
    container.await_line("ready");
    check_refusal(child_of(container), "Read-only file system); mount a tmpfs");
    check_unharmed(container);
  }
}

TEST_CASE("a library for another architecture is not loaded") {
  const TempDir folder;
  fs::copy(memstat_path(), folder.path());
  std::string library = read_file(shim_path());
  constexpr std::size_t kMachineOffset = 18;
  ++library[kMachineOffset];
  write_file(folder / "libmemstat.so", library);
  for (const Jdk& jdk : jdks({17})) {
    Process jvm(troubles(jdk, {}));
    jvm.await_line("ready");
    const Outcome outcome = run({.arguments = {folder / "memstat", "attach", std::to_string(jvm.pid())}});
    CHECK(outcome.status == 2);
    CHECK(outcome.err.find("another architecture") != std::string::npos);
    check_unharmed(jvm);
  }
}

TEST_CASE("a library for musl is not loaded into a JVM on glibc") {
  const TempDir folder;
  fs::copy(memstat_path(), folder.path());
  write_file(folder / "libmemstat.so", read_file(shim_path()) + "libc.musl-x86_64.so.1");
  for (const Jdk& jdk : jdks({17})) {
    Process jvm(troubles(jdk, {}));
    jvm.await_line("ready");
    const Outcome outcome = run({.arguments = {folder / "memstat", "attach", std::to_string(jvm.pid())}});
    CHECK(outcome.status == 2);
    CHECK(outcome.err.ends_with("is built for musl; use the tarball for glibc\n"));
    check_unharmed(jvm);
  }
}

}  // namespace memstat::test
