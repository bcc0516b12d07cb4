// A user's project folder, with memstat and a JDK on PATH.
#pragma once

#include <string>

#include "report/snapshot.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {

// The classes of tests/gate/programs.
fs::path programs_jar();

class Project {
 public:
  Project() = default;
  explicit Project(const Jdk& jdk) : java_home_(jdk.home) {}

  fs::path operator/(const fs::path& name) const { return folder_ / name; }
  Command command(const std::string& script, Variables variables = {}) const;
  Outcome shell(const std::string& script, Variables variables = {}) const;
  // Checks the status, and gives both outputs.
  std::string expect(int status, const std::string& script, Variables variables = {}) const;
  void write_dump(const std::string& name, const Snapshot& dump) const;

 private:
  TempDir folder_;
  fs::path java_home_;
};

// The first block of docs/ci.md that is fenced as `language`.
std::string snippet_of_ci_page(const std::string& language);

}  // namespace memstat::test
