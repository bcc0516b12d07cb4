// What the JVM allocates for a library is traced to that library.
#include "tests/stacks/support.hpp"

namespace memstat::test {
namespace {

// The blocks of the sites that end in a function of the JVM's, called by one of the agent's.
Count blocks_for(const Snapshot& dump, const std::string& called, const std::string& caller) {
  Count count = 0;
  for (const Site& site : dump.sites) {
    const auto outside = std::ranges::find(site.frames, "liboracle.so", &Frame::library);
    if (!site.malloc || outside == site.frames.begin() || outside == site.frames.end()) continue;
    if (outside[-1].function.find(called) == std::string::npos) continue;
    if (std::ranges::count(site.frames, caller, &Frame::function) == 0) continue;
    CHECK_FALSE(site.category.starts_with("Lib "));
    count += site.malloc->count;
  }
  return count;
}

Count blocks_under(const Snapshot& dump, const std::string& native_method) {
  Count count = 0;
  for (const JavaCaller& caller : dump.java_callers) {
    if (caller.frames.front() == native_method + "(Native Method)" &&
        caller.frames.at(1).starts_with("Oracle.leaks(Oracle.java:")) {
      count += caller.count;
    }
  }
  return count;
}

void check_sites(const Snapshot& dump) {
  CHECK(blocks_for(dump, "jni_GetStringUTFChars", "Java_Oracle_leakText") == 3000);
  CHECK(blocks_for(dump, "jni_GetIntArrayElements", "Java_Oracle_leakElements") == 3000);
  CHECK(blocks_for(dump, "jni_NewGlobalRef", "Java_Oracle_leakGlobals") > 30);
  CHECK(blocks_for(dump, "Allocate", "Java_Oracle_leakToolMemory") == 3000);
  CHECK(blocks_for(dump, "jvmti_GetClassSignature", "Java_Oracle_leakToolMemory") == 3000);
  CHECK(blocks_for(dump, "jni_NewStringUTF", "leak_locals") > 30);
}

}  // namespace

TEST_CASE("the JVM's blocks for JNI and JVMTI calls name the call, its caller and the Java method") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Host host(oracle(jdk, "leaks"));
    const Snapshot dump = host.dump_at("done");
    check_sites(dump);
    CHECK(blocks_under(dump, "Oracle.leakText") >= 3000);
    CHECK(blocks_under(dump, "Oracle.leakElements") >= 3000);
    CHECK(blocks_under(dump, "Oracle.leakGlobals") > 30);
    CHECK(blocks_under(dump, "Oracle.leakToolMemory") >= 6000);
  }
}

TEST_CASE("JNI calls are traced at any depth, and without Java stacks") {
  for (const Jdk& jdk : jdks({21})) {
    for (const char* depth : {"1", "2", "8"}) {
      CAPTURE(depth);
      Command command = oracle(jdk, "leaks");
      command.environment.insert({{"MEMSTAT_DEPTH", depth}, {"MEMSTAT_JAVA_STACKS", "off"}});
      check_sites(Host(command).dump_at("done"));
    }
  }
}

TEST_CASE("a foreign call of malloc is counted under the C library, with its Java line") {
  for (const Jdk& jdk : jdks({21, 25})) {
    CAPTURE(jdk.version);
    const Snapshot dump = Host(oracle(jdk, "foreign")).dump_at("done");
    CHECK(through(dump, "Lib c", "Oracle.foreign(Oracle.java:").bytes == 1 << 20);
  }
}

TEST_CASE("a native method that jumps to malloc is counted under its library") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Host host(oracle(jdk, "leaks", {"-Xbatch"}));
    const Snapshot dump = host.dump_at("done");
    CHECK(category(dump, "Lib jumper").malloc.bytes == 300'000);
    CHECK(site_in(dump, "Java_Oracle_jumpToMalloc").malloc.value_or(Blocks()).count == 3000);
    CHECK(through(dump, "Lib jumper", "Oracle.leaks(").count == 3000);
  }
}

}  // namespace memstat::test
