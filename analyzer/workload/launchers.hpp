// Programs that start the work without doing it. Their own dumps are within any budget.
#pragma once

#include <string>
#include <string_view>

#include "report/snapshot.hpp"

namespace memstat {

// A shell, make, docker and the like.
bool is_launcher(std::string_view program);

// Whether a main class, a jar or another word of a command line is that of Maven, Gradle or a JDK tool.
bool names_java_tool(std::string_view word);

// Throws InputError for a launcher's dump, and names the dump of its JVM if that lies beside it. A report's
// name is taken for its path.
void refuse_launcher_dump(const std::string& name, const Snapshot& dump);

}  // namespace memstat
