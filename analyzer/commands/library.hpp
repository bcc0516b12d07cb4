// Where libmemstat.so is, and the flags that set it up.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace memstat {

inline constexpr const char* kLibraryName = "libmemstat.so";

std::filesystem::path find_library();

// Each flag of `run` and `attach` sets one variable of the shim.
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
    {"at-exit", nullptr, "Dump when the program exits [on, for run]"},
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

// By RunFlag::name. Empty: not given.
using RunFlags = std::map<std::string, std::string>;

// Puts them into our own environment. Throws InputError for a bad value.
void export_flags(const RunFlags& flags);

// The MEMSTAT_ variables of our own environment.
std::map<std::string, std::string> library_variables();

}  // namespace memstat
