// Real programs do under the shim what they do without it.
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"

namespace memstat::test {
namespace {

// Runs the script over glibc, and over the other allocator.
void check_same_behaviour(const std::string& program, const std::string& other_allocator,
                          const std::string& script, const std::string& expected_text) {
  const std::optional<std::string> other = system_library(other_allocator);
  if (!find_program(program) || !other) return;
  Command command{.arguments = {"bash", "-e", "-c", script}};
  const Outcome untracked = run(command);
  CAPTURE(untracked.err);
  REQUIRE_THAT(untracked.out, contains(expected_text));
  for (const std::string& allocator : {std::string(), *other}) {
    CAPTURE(allocator);
    command.environment = {{"LD_PRELOAD", allocator}, {"MEMSTAT_AT_EXIT", "1"}, {"MEMSTAT_PRINT", "0"}};
    Host host(command);
    const Outcome tracked = host.finish();
    CHECK(tracked.out == untracked.out);
    CHECK(tracked.err == untracked.err);
    CHECK(tracked.status == untracked.status);
    CHECK_FALSE(host.await_dump(1).incomplete);
  }
}

}  // namespace

TEST_CASE("bash pipelines behave the same under the shim") {
  check_same_behaviour("bash", "libtcmalloc_minimal.so.4", R"(
    seq 200000 | sort -r --parallel=2 | gzip | zcat | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
    yes | head -n 1; echo "${PIPESTATUS[@]}"
    trap 'echo trapped' USR1; kill -USR1 $$
    diff <(echo a) <(echo b) || ls /proc/self/fd no-such-file || exit 3)",
                       "20000100000\ny\n141 0\ntrapped\n");
}

TEST_CASE("git behaves the same under the shim") {
  check_same_behaviour("git", "libmimalloc.so.2", R"(
    export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test,DATE=2020-01-01T00:00:00Z}
    git init -q -b main first; cd first
    for step in 1 2 3; do seq "$step" 7 50000 | split -l 100; git add .; git commit -qm "step $step"; done
    git gc -q; git clone -q --no-local . ../second; cd ../second
    git fsck; git grep -c 4999; git log --format='%H %s'; exit)",
                       "step 3\n");
}

TEST_CASE("python3 behaves the same under the shim") {
  check_same_behaviour("python3", "libjemalloc.so.2", R"script(exec python3 -c "
import concurrent.futures as futures, os, signal, subprocess, zlib
signal.signal(signal.SIGUSR1, lambda *_: print('handled'))
os.kill(os.getpid(), signal.SIGUSR1)
for pool in futures.ProcessPoolExecutor, futures.ThreadPoolExecutor:
    with pool(3) as workers: print(sum(map(len, workers.map(zlib.compress, [bytes(99999)] * 30))))
print(signal.getsignal(signal.SIGUSR2), subprocess.run(['sh', '-c', 'exit 5']).returncode)
")script",
                       " 5\n");
}

TEST_CASE("node behaves the same under the shim") {
  check_same_behaviour("node", "libjemalloc.so.2", R"script(exec node -e "
const {Worker} = require('worker_threads');
let objects = [];
for (let i = 0; i < 500000; ++i) objects[i % 5000] = {text: 'n' + i};
new Worker('process.exit(4)', {eval: true}).on('exit', status => zlib.gzip(Buffer.alloc(1e6), (_, packed) =>
  console.log(packed.length, status, child_process.execSync('echo child').toString())));
")script",
                       " 4 child\n");
}

TEST_CASE("a g++ build gives the same program under the shim") {
  check_same_behaviour("g++", "libtcmalloc_minimal.so.4", R"(
    echo '#include <vector>
          int main() { try { return std::vector<int>().at(1); } catch (...) { return 6; } }' >main.cpp
    g++ -O2 -pipe main.cpp -o main; cksum main; ./main || echo "status $?")",
                       "status 6\n");
}

}  // namespace memstat::test
