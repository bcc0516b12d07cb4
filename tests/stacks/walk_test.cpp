// The walk of a Java stack, against JVMTI's.
#include <sys/mman.h>

#include <map>
#include <regex>
#include <sstream>

#include "shim/hotspot/checked_memory.hpp"
#include "tests/stacks/support.hpp"

namespace memstat::test {
namespace {

using Frames = std::vector<std::string>;
// By their frames, one to a line.
using Stacks = std::map<std::string, Bytes>;

// JVMTI shows the classes behind lambdas and method handles, and some JDKs hide a virtual thread's first
// frames.
std::string comparable(const Frames& frames) {
  static const std::regex hidden(R"(\$\$Lambda|LambdaForm\$|invoke/\w+\$Holder\.|\.0x)");
  std::string text;
  for (std::string frame : frames) {
    if (std::regex_search(frame, hidden)) continue;
    std::ranges::replace(frame, '/', '.');
    if (frame.starts_with("java.lang.VirtualThread.run")) break;
    text += frame + "\n";
  }
  return text;
}

Stacks stacks_from_jvmti(const std::string& output) {
  Stacks stacks;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("stack ")) continue;
    std::istringstream fields(line.substr(line.find('|') + 1));
    Frames frames;
    for (std::string frame; std::getline(fields, frame, '|');) {
      frames.push_back(frame);
    }
    stacks[comparable(frames)] += std::stoi(line.substr(line.find(' ')));
  }
  return stacks;
}

Stacks stacks_in(const Snapshot& dump) {
  Stacks stacks;
  for (const JavaCaller& caller : dump.java_callers) {
    if (caller.category == "Lib oracle") stacks[comparable(caller.frames)] += caller.bytes;
  }
  return stacks;
}

std::string text_of(const Stacks& stacks) {
  std::string text;
  for (const auto& [frames, bytes] : stacks) {
    text += std::to_string(bytes) + " bytes at\n" + frames;
  }
  return text;
}

void compare_with_jvmti(const Jdk& jdk, const std::string& mode, const Arguments& flags) {
  CAPTURE(jdk.version, mode, flags);
  Host host(oracle(jdk, mode, flags));
  const Snapshot dump = host.dump_at("done");
  const Stacks expected = stacks_from_jvmti(host.out());
  CHECK_FALSE(expected.empty());
  CHECK(text_of(stacks_in(dump)) == text_of(expected));
  CHECK(host.finish().status == 0);
}

// The interpreter, C1 and C2.
std::vector<Arguments> tiers() {
  return {{"-Xint"}, {"-Xbatch", "-XX:TieredStopAtLevel=1"}, {"-Xbatch", "-XX:-TieredCompilation"}};
}

void compare_in_each_tier(const std::vector<int>& versions, const std::string& mode) {
  for (const Jdk& jdk : jdks(versions)) {
    for (const Arguments& flags : tiers()) {
      compare_with_jvmti(jdk, mode, flags);
    }
  }
}

}  // namespace

TEST_CASE("Java stacks are JVMTI's through inlining, handles, upcalls and deoptimization") {
  compare_in_each_tier({8, 11, 17, 21, 25}, "shapes");
}

TEST_CASE("Java stacks are JVMTI's while classes are unloaded and redefined", "[full]") {
  compare_in_each_tier({8, 11, 17, 21, 25}, "changes");
}

TEST_CASE("Java stacks are JVMTI's through foreign downcalls and upcalls") {
  compare_in_each_tier({21, 25}, "foreign");
}

TEST_CASE("Java stacks are JVMTI's on a virtual thread that has been parked", "[full]") {
  compare_in_each_tier({21, 25}, "virtual");
  for (const Jdk& jdk : jdks({21, 25})) {
    compare_with_jvmti(jdk, "virtual", {"-XX:+UseZGC", "-Xmx256m"});
    compare_with_jvmti(jdk, "virtual", {"-XX:+UseSerialGC", "-XX:-UseCompressedOops"});
  }
}

TEST_CASE("the user's own line survives under a deep library stack") {
  for (const Jdk& jdk : jdks({21})) {
    Host host(oracle(jdk, "deep"));
    const Stacks stacks = stacks_in(host.dump_at("done"));
    const std::string whole = stacks_from_jvmti(host.out()).begin()->first;
    REQUIRE(std::ranges::count(whole, '\n') > 300);
    const std::size_t start = whole.find("Oracle$Application.work(");
    REQUIRE(stacks.size() == 1);
    CHECK_THAT(stacks.begin()->first,
               contains("...\n" + whole.substr(start, whole.find('\n', start) - start)));
    CHECK(std::ranges::count(stacks.begin()->first, '\n') < 70);
  }
}

TEST_CASE("a JVM that is laid out otherwise loses its Java stacks, and runs on", "[full]") {
  for (const Jdk& jdk : jdks({21})) {
    for (const char* field : {"JavaThread._anchor", "JavaThread._stack_base", "JavaFrameAnchor._last_Java_fp",
                              "JavaCallWrapper._anchor", "Method._constMethod", "ConstMethod._constants",
                              "ConstMethod._code_size", "Klass._name", "Symbol._length", "CodeHeap._segmap",
                              "CodeBlob._name", "CodeBlob._frame_size", "CompiledMethod._scopes_data_begin",
                              "nmethod._metadata_offset", "nmethod._scopes_pcs_offset"}) {
      CAPTURE(field);
      Host host(oracle(jdk, "shapes", {"-Xbatch", "-XX:TieredStopAtLevel=1"}, field));
      const Snapshot dump = host.dump_at("done");
      CHECK(stacks_in(dump) != stacks_from_jvmti(host.out()));
      CHECK(category(dump, "Lib oracle").malloc.count == 16);
      CHECK(host.finish().status == 0);
    }
    Host host(oracle(jdk, "deep", {}, "-PcDesc._pc_offset"));
    const Snapshot dump = host.dump_at("done");
    CHECK(dump.java_callers.empty());
    CHECK_THAT(note_on_stacks(dump), contains("not laid out"));
  }
}

TEST_CASE("a checked read of memory that is not there gives zero") {
  const std::size_t page = os::page_bytes();
  void* pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const os::Address start = os::address_of(pages);
  *static_cast<int*>(pages) = 7;
  mprotect(static_cast<char*>(pages) + page, page, PROT_NONE);
  CHECK(hotspot::checked<int>(start) == 7);
  CHECK(hotspot::checked<int>(start + page) == 0);
  CHECK(hotspot::checked<int>(start + page - 1) == 0);
  CHECK(hotspot::checked<int>(~os::Address{7}) == 0);
  CHECK(hotspot::checked_text(start + page - 4, 4).size() == 4);
  CHECK(hotspot::checked_text(start + page - 4, 5).empty());
  munmap(pages, 2 * page);
  hotspot::readable_pages.set_time(5 * kSecondNs);
  CHECK(hotspot::checked<int>(start) == 0);
}

}  // namespace memstat::test
