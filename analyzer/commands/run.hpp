#pragma once

#include <map>
#include <string>
#include <vector>

namespace memstat {

// Each flag of `memstat run` sets one variable of the shim.
struct RunFlag {
  const char* name;
  // Null for a switch.
  const char* value_name;
  const char* help;
};

inline constexpr RunFlag kRunFlags[] = {
    {"output", "PREFIX", "Where dumps go: %p pid, %n number, %t time, %h host [memstat.%p.%n]"},
    {"print", nullptr, "Also print each summary on stderr [on, unless --output is given]"},
    {"level", "LEVEL", "summary, or detail with call sites and the memory map [summary]"},
    {"scale", "UNIT", "B, KB, MB or GB [KB]"},
    {"depth", "N", "Frames kept for a call site [1; 4 at detail]"},
    {"signal", "SIGNAL", "The signal that asks for a dump, or none [USR2]"},
    {"at-exit", nullptr, "Dump when the program exits [on]"},
    {"rules", "FILE", "Category rules, in TOML"},
    {"jit", "MODE", "Compiler statistics: off, collect or print, with :PATTERN [collect]"},
    {"regions", "PERIOD", "Watch Shenandoah's heap regions, as in 10ms [off]"},
    {"java-stacks", nullptr, "Name the Java methods behind allocations [on]"},
    {"holders", "WHEN", "Say what holds each block, which pauses the JVM: off, threshold or all [off]"},
    {"holders-budget", "TIME", "Stop the search for holders after this long [10s]"},
    {"interval", "PERIOD", "Dump every so often, as in 60s [off]"},
    {"keep", "N", "Keep the first periodic dump and the last N [10]"},
    {"threshold", "LIST", "Dump on passing these, as in 80%,95% or 2GB [off]"},
    {"prometheus", "FILE", "Keep this .prom file current for node_exporter [off]"},
    {"log-level", "LEVEL", "trace, debug, info, warn, error, critical or off [warn]"},
};

struct RunOptions {
  // By RunFlag::name. Empty: not given.
  std::map<std::string, std::string> flags;
  std::vector<std::string> command;
};

// Becomes the command, so it comes back only by throwing.
int run_command(const RunOptions& options);

}  // namespace memstat
