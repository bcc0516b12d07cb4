#pragma once

#include <string>
#include <string_view>

namespace memstat::hotspot::classes {

// "java/lang/String" gives "java.lang.String".
std::string external_name(std::string_view name);

// From JDK 15 the JVM ends a hidden class's name with its address.
bool is_hidden_name(std::string_view name);

// What the names of generated classes share: "Script12" gives "Script#", and "a/B$$Lambda$7+0x1f"
// "a.B$$Lambda".
std::string name_pattern(std::string_view name);

}  // namespace memstat::hotspot::classes
