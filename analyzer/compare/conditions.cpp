#include "analyzer/compare/conditions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace memstat {
namespace {

// "orders-1.2-SNAPSHOT.jar" and "surefirebooter-20260131_3.jar" change from build to build.
std::string_view without_version(std::string_view main) {
  if (!main.ends_with(".jar")) return main;
  const std::string_view name = main.substr(0, std::min(main.find_first_of("0123456789"), main.rfind('.')));
  return name.substr(0, name.find_last_not_of("-_.") + 1);
}

}  // namespace

bool is_one_dump(const Comparison& comparison) {
  const auto& [before, after] = std::tie(comparison.before, comparison.after);
  return before.process && before.process == after.process && before.total == after.total &&
         before.categories == after.categories;
}

bool is_same_program(std::string_view first, std::string_view second) {
  return without_version(first) == without_version(second);
}

std::vector<std::string> notes_on_conditions(const Comparison& comparison) {
  if (!comparison.before.process || !comparison.after.process) return {};
  const ProcessInfo& before = *comparison.before.process;
  const ProcessInfo& after = *comparison.after.process;
  std::vector<std::string> notes;
  const auto note = [&](std::string_view what, const auto& earlier, const auto& later,
                        std::string_view effect) {
    notes.push_back(fmt::format("The {} {} in {}, but {} in {}.{}", what, earlier, comparison.before_name,
                                later, comparison.after_name, effect));
  };
  if (before.processors && after.processors && before.processors != after.processors) {
    note("JVM's processors were", *before.processors, *after.processors,
         " GC, Thread and Compiler grow with them; -XX:ActiveProcessorCount fixes their number.");
  }
  if (before.collector && after.collector && before.collector != after.collector) {
    note("collector was", *before.collector, *after.collector,
         " Each has its own tables, and the default depends on the machine; name one, as by -XX:+UseG1GC.");
  }
  if (!before.jvm.empty() && !after.jvm.empty() && before.jvm != after.jvm)
    note("JVM was", before.jvm, after.jvm, "");
  if (before.main && after.main && !is_same_program(*before.main, *after.main))
    note("program was", *before.main, *after.main, "");
  return notes;
}

}  // namespace memstat
