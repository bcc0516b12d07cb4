#include "analyzer/workload/launchers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analyzer/error.hpp"
#include "analyzer/workload/dump_files.hpp"

namespace memstat {
namespace {

constexpr auto kLaunchers = std::to_array<std::string_view>(
    {"sh",      "bash", "dash",  "ash",  "ksh", "zsh", "fish",   "busybox", "env",     "make", "gmake",
     "timeout", "time", "xargs", "sudo", "su",  "ssh", "docker", "podman",  "kubectl", "mvnd", "bazel"});

// The starts of main classes, jars and process titles.
constexpr auto kJavaTools = std::to_array<std::string_view>({
    "org.codehaus.plexus.classworlds.",
    "org.apache.maven.wrapper.",
    "org.mvndaemon.",
    "org.gradle.launcher.",
    "org.gradle.wrapper.",
    "gradle-wrapper.",
    "gradle-launcher-",
    "gradle-gradle-cli-main-",
    "gradle-daemon-main-",
    "'Gradle Worker Daemon",
    "JavaProbe",
    "org.jetbrains.kotlin.daemon.",
    "org.apache.tools.ant.launch.",
    "sbt-launch",
    "xsbt.boot.",
    "com.sun.tools.javac.Main",
    "com.sun.tools.javap.",
    "jdk.javadoc.internal.",
    "jdk.jfr.internal.tool.",
    "jdk.tools.",
    "sun.tools.",
    "sun.security.tools.",
});

}  // namespace

bool is_launcher(std::string_view program) {
  return std::ranges::find(kLaunchers, program) != kLaunchers.end() || program.ends_with(".sh");
}

bool names_java_tool(std::string_view word) {
  word.remove_prefix(word.rfind('/') + 1);
  return std::ranges::any_of(kJavaTools, [&](std::string_view tool) { return word.starts_with(tool); });
}

void refuse_launcher_dump(const std::string& name, const Snapshot& dump) {
  if (!dump.process || !dump.process->jvm.empty()) return;
  const std::string prefix = std::filesystem::path(name).replace_extension();
  std::vector<std::string> jvms;
  for (const DumpFile& child : children_of({prefix, *dump.process})) {
    if (!child.process.jvm.empty()) jvms.push_back(child.prefix + ".json");
  }
  if (jvms.empty() && !is_launcher(dump.process->program)) return;
  throw InputError(fmt::format("{}: a dump of {}, which runs no JVM; {}", name, dump.process->program,
                               jvms.empty()
                                   ? "a child's dump has its pid in its name, and `memstat gate` finds it"
                                   : fmt::format("its JVM's is {}", fmt::join(jvms, " or "))));
}

}  // namespace memstat
