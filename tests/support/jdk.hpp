#pragma once

#include <string>
#include <vector>

#include "tests/support/process.hpp"

namespace memstat::test {

struct Jdk {
  int version = 0;
  fs::path home;

  // "java", "jcmd", "jfr", ...
  std::string tool(const std::string& name) const { return home / "bin" / name; }
  // The command line for a class of tests/jvm/programs.
  Arguments java(const Arguments& flags, const Arguments& class_and_arguments) const;
};

// Those of the wanted versions that scripts/find-jdks lists. Each missing one is a skip, or a failure in CI.
// TEST_JDKS="17 21" narrows the choice.
std::vector<Jdk> jdks(const std::vector<int>& wanted = {8, 11, 17, 21, 25});

}  // namespace memstat::test
