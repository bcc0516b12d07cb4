#include "tests/support/jfr.hpp"

#include <sstream>

namespace memstat::test {

std::string record_event(const TempDir& folder, const std::string& event, const std::string& period) {
  write_file(folder / "event.jfc",
             R"(<configuration version="2.0"><event name=")" + event +
                 R"("><setting name="enabled">true</setting>)" +
                 (period.empty() ? "" : R"(<setting name="period">)" + period + "</setting>") +
                 "</event></configuration>");
  return "-XX:StartFlightRecording=settings=" + (folder / "event.jfc").string() +
         ",filename=" + (folder / "event.jfr").string();
}

std::vector<JfrEvent> recorded_events(const Jdk& jdk, const TempDir& folder, const std::string& event) {
  std::istringstream lines(
      run({.arguments = {jdk.tool("jfr"), "print", "--events", event, folder / "event.jfr"}}).out);
  std::vector<JfrEvent> events;
  for (std::string name, value; lines >> name && std::getline(lines, value);) {
    if (name == event) events.emplace_back();
    if (events.empty() || !value.starts_with(" = ")) continue;
    std::erase(value, '"');
    events.back()[name] = value.substr(3);
  }
  return events;
}

}  // namespace memstat::test
