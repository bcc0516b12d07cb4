#include "analyzer/attach/target.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>

#include "analyzer/live/interruption.hpp"

namespace memstat {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kLongestStart = 10s;
// The kernel cuts a thread's name.
constexpr std::string_view kSignalThread = "Signal Dispatch";
constexpr std::string_view kPreloadHint = "start it with `memstat run`";

bool has_thread(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

unsigned effective_id(const std::string& ids) {
  unsigned real = 0;
  unsigned effective = 0;
  std::istringstream(ids) >> real >> effective;
  return effective;
}

// Both classes of ELF start alike. Empty where the file cannot be read.
std::optional<std::pair<int, int>> architecture_of(const fs::path& file) {
  Elf32_Ehdr header{};
  if (!std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof header))
    return std::nullopt;
  return std::pair<int, int>(header.e_ident[EI_CLASS], header.e_machine);
}

// Only that build of the library has the name.
bool needs_musl(const fs::path& library) {
  return read_whole(library).find("libc.musl-") != std::string::npos;
}

}  // namespace

std::string Descriptor::read(const std::string& name, std::size_t most_bytes) const {
  const Descriptor file(openat(number_, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  std::string content(std::min(static_cast<std::size_t>(status.st_size), most_bytes), '\0');
  std::ifstream stream(file.path(), std::ios::binary);
  content.resize(stream.read(content.data(), std::ssize(content)).gcount());
  return content;
}

Target::Target(const ProcFolder& process, const fs::path& library)
    : process_(process),
      root_(open((process / "root").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
      files_(process.mapped_files()),
      user_(effective_id(process.status("Uid:"))),
      group_(effective_id(process.status("Gid:"))) {
  if (const std::string leader = process.status("Tgid:"); leader != std::to_string(process.pid())) {
    process.check_alive();
    process.fail(fmt::format("that is a thread; its process is {}", leader));
  }
  const std::string pids = process.status("NStgid:");
  own_pid_ = pids.empty() ? std::to_string(process.pid()) : pids.substr(pids.find_last_of('\t') + 1);
  await_start();
  check_platform(library);
  if (process.is_stopped())
    refuse(fmt::format("it is stopped; let it go on with `kill -CONT {}`", process.pid()));
  if (!root_ || !AsUser(*this)) {
    refuse(
        fmt::format("permission denied; run as user {} and group {}, or as root with CAP_SYS_PTRACE, "
                    "CAP_SETUID and CAP_SETGID",
                    user_, group_));
  }
  if (!allows_attach()) {
    refuse(fmt::format("attach is disabled; remove -XX:+DisableAttachMechanism, or {}", kPreloadHint));
  }
}

void Target::await_start() {
  const auto is_starting = [&] {
    if (process_.age() > kLongestStart || process_.is_stopped()) return false;
    const std::vector<std::string> threads = process_.thread_names();
    return (has_thread(threads, "java") || files_.find("/libjvm.so")) &&
           !has_thread(threads, kSignalThread) && !has_thread(threads, "Attach Listener");
  };
  while (is_starting()) {
    std::this_thread::sleep_for(50ms);
    throw_if_interrupted();
    process_.check_alive();
  }
  files_ = process_.mapped_files();
}

void Target::check_platform(const fs::path& library) const {
  if (files_.find("/libj9vm"))
    refuse(fmt::format("it is OpenJ9, and only HotSpot can be entered; {}", kPreloadHint));
  if (!files_.find("/libjvm.so"))
    refuse(fmt::format("it is not a HotSpot JVM, so it cannot be entered; {}", kPreloadHint));
  const auto theirs = architecture_of(process_ / "exe");
  if (theirs && theirs != architecture_of(library)) {
    refuse(
        "it is built for another architecture than libmemstat.so; use a memstat that is built for the same");
  }
  const bool is_for_musl = needs_musl(library);
  // Alpine's name, and Debian's.
  if (files_.find("/ld-musl-") || files_.find("-linux-musl/libc.so")) {
    refuse(fmt::format("it runs on musl, which cannot load libmemstat.so into a running process; {}{}",
                       kPreloadHint, is_for_musl ? "" : ", from the tarball for musl"));
  }
  if (is_for_musl)
    refuse("it runs on glibc, and this libmemstat.so is built for musl; use the tarball for glibc");
}

bool Target::has_option(std::string_view option) const {
  // The environment has JAVA_TOOL_OPTIONS and its like.
  std::istringstream variables(read_whole(process_ / "environ"));
  std::string options = read_whole(process_ / "cmdline");
  for (std::string variable; std::getline(variables, variable, '\0');) {
    for (const char* name : {"JAVA_TOOL_OPTIONS=", "JDK_JAVA_OPTIONS=", "_JAVA_OPTIONS="}) {
      if (variable.starts_with(name)) options += variable;
    }
  }
  return options.find(option) != std::string::npos;
}

// The JVM's counters know best, but can be turned off.
bool Target::allows_attach() const {
  if (const auto path = files_.find("/hsperfdata_")) {
    constexpr char kName[] = "sun.rt.jvmCapabilities";
    constexpr std::size_t kMostBytes = 4 << 20;
    const AsUser user(*this);
    const std::filesystem::path name = *path;
    const std::string counters = locate(name.parent_path()).read(name.filename(), kMostBytes);
    const std::size_t value = counters.find_first_of("01", counters.find(kName));
    if (value != std::string::npos) return counters[value] == '1';
  }
  return !has_option("-XX:+DisableAttachMechanism") || has_option("-XX:-DisableAttachMechanism");
}

bool Target::takes_sigquit() const {
  if (!process_.catches(SIGQUIT)) return false;
  const std::vector<std::string> threads = process_.thread_names();
  // Early updates of JDK 8 name no thread. Their counters tell them from a program that has made no JVM yet.
  const bool names_none =
      threads.size() > 1 && !has_thread(threads, "VM Thread") && files_.find("/hsperfdata_");
  return has_thread(threads, kSignalThread) || (names_none && !has_option("-Xrs"));
}

Descriptor Target::locate(const fs::path& path) const {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
  const long number = syscall(SYS_openat2, root_.number(), path.c_str(), &how, sizeof how);
  if (number >= 0 || (errno != ENOSYS && errno != EPERM)) return Descriptor(static_cast<int>(number));
  // Before Linux 5.6, where an absolute link leads out of the target's root.
  return Descriptor(openat(root_.number(), path.relative_path().c_str(), O_PATH | O_CLOEXEC));
}

void Target::refuse(std::string_view cause) const {
  process_.check_alive();
  throw Refusal(fmt::format("process {}: {}", process_.pid(), cause));
}

Target::AsUser::AsUser(const Target& target) {
  std::istringstream words(target.process_.status("Groups:"));
  const std::vector<gid_t> groups(std::istream_iterator<gid_t>{words}, {});
  // Only root can, and it has no use for its own groups afterwards.
  setgroups(groups.size(), groups.data());
  is_user_ = setegid(target.group_) == 0 && seteuid(target.user_) == 0;
}

Target::AsUser::~AsUser() {
  // The saved ids allow it.
  if (seteuid(own_user_) != 0 || setegid(own_group_) != 0) std::abort();
}

}  // namespace memstat
