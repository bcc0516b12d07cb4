// What libmemstat.so brings into a process.
#include <iterator>
#include <set>
#include <sstream>

#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"

namespace memstat::test {
namespace {

std::set<std::string> words_from(const std::string& pipeline) {
  const Outcome outcome = run({.arguments = {"bash", "-o", "pipefail", "-c", pipeline, shim_path()}});
  REQUIRE(outcome.status == 0);
  std::istringstream words(outcome.out);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

TEST_CASE("the library needs only glibc") {
  const std::set<std::string> glibc = {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"};
  const std::set<std::string> needed = words_from(R"(objdump -p "$0" | awk '$1 == "NEEDED" { print $2 }')");
  CHECK(needed.contains("libc.so.6"));
  for (const std::string& library : needed) {
    CAPTURE(library);
    CHECK(glibc.contains(library));
  }
}

TEST_CASE("the library exports its hooks and nothing else") {
  std::set<std::string> hooks = {"Agent_OnAttach", "pthread_kill@GLIBC_2.2.5", "pthread_kill@@GLIBC_2.34"};
#define HOOK(reach, name, ...) \
  if (std::string_view(#reach) == "exported" || std::string_view(#reach) == "cxx") hooks.insert(#name);
#include "shim/hooks/hooks.def"
#undef HOOK
  CHECK(hooks.contains("malloc"));
  CHECK(words_from(R"(nm --dynamic --defined-only "$0" | awk '$2 != "A" { print $3 }' | sed 's/@@Base//')") ==
        hooks);
}

}  // namespace memstat::test
