#include "tests/support/jdk.hpp"

#include <cstdlib>
#include <map>
#include <sstream>

#include "tests/support/catch.hpp"

namespace memstat::test {
namespace {

std::map<int, fs::path> installed_homes() {
  std::map<int, fs::path> homes;
  std::istringstream lines(run({.arguments = {source_dir() / "scripts/find-jdks"}}).out);
  int version = 0;
  for (std::string home; lines >> version >> std::ws && std::getline(lines, home);) {
    homes.emplace(version, home);
  }
  return homes;
}

bool chosen(int version) {
  const char* choice = std::getenv("TEST_JDKS");
  return choice == nullptr ||
         (" " + std::string(choice) + " ").find(" " + std::to_string(version) + " ") != std::string::npos;
}

}  // namespace

Arguments Jdk::java(const Arguments& flags, const Arguments& class_and_arguments) const {
  Arguments command = {tool("java"), "-cp", build_dir() / "tests/jvm"};
  command.insert(command.end(), flags.begin(), flags.end());
  command.insert(command.end(), class_and_arguments.begin(), class_and_arguments.end());
  return command;
}

std::vector<Jdk> jdks(const std::vector<int>& wanted) {
  static const std::map<int, fs::path> homes = installed_homes();
  std::vector<Jdk> found;
  for (const int version : wanted) {
    if (!chosen(version)) {
      skip("JDK " + std::to_string(version) + " is not in TEST_JDKS");
    } else if (homes.contains(version)) {
      found.push_back({version, homes.at(version)});
    } else {
      skip_unless_ci("JDK " + std::to_string(version) + " is not installed; scripts/install-jdks adds it");
    }
  }
  return found;
}

}  // namespace memstat::test
