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
  std::set<std::string> hooks = words_from(R"(echo \
      malloc calloc realloc reallocarray free posix_memalign aligned_alloc memalign valloc pvalloc \
      _Zn{w,a}m{,St11align_val_t}{,RKSt9nothrow_t} _Zd{l,a}Pv{,St11align_val_t}{,RKSt9nothrow_t} \
      _Zd{l,a}Pvm{,St11align_val_t} \
      mmap mmap64 munmap mremap mprotect \
      pthread_create thrd_create pthread_setname_np pthread_mutex_unlock prctl unshare setns \
      sigaction signal __sysv_signal pthread_kill \
      pipe2 dlclose _exit _Exit)");
  CHECK(words_from(R"(nm --dynamic --defined-only "$0" | awk '{ print $3 }')") == hooks);
}

}  // namespace memstat::test
