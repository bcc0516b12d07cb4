// The JVM's own JFR events, as a reference.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/jdk.hpp"

namespace memstat::test {

// Each field as `jfr print` shows it, without quotes.
using JfrEvent = std::map<std::string, std::string>;

// The flag that has a JVM record one event into the folder.
std::string record_event(const TempDir& folder, const std::string& event, const std::string& period = "");
// Once that JVM has ended.
std::vector<JfrEvent> recorded_events(const Jdk& jdk, const TempDir& folder, const std::string& event);

}  // namespace memstat::test
