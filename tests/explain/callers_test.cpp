// The user's own line, and the advice for the library beneath it.
#include "tests/explain/histories.hpp"
#include "tests/support/catch.hpp"

namespace memstat::test {
namespace {

using Methods = std::vector<std::string>;

// Each method becomes a frame at line 1, and the first a native one.
Methods frames_of(Methods methods) {
  for (std::string& method : methods) {
    if (method != "...") method += &method == methods.data() ? "(Native Method)" : "(Source.java:1)";
  }
  return methods;
}

Snapshot leak_from(const std::string& category, const Methods& methods) {
  Snapshot dump = dump_after(60, category, [](int minute) { return minute; });
  dump.java_callers = {{.category = category, .frames = frames_of(methods), .bytes = 60 * kMB, .count = 600}};
  return dump;
}

Finding first_of(const Snapshot& dump, const ExplainSettings& settings = {}) {
  return explain({&dump, 1}, settings).findings.at(0);
}

std::string own_method(const Methods& methods, const ExplainSettings& settings = {}) {
  const std::string frame = first_of(leak_from("Lib codec", methods), settings).app_method;
  return frame.substr(0, frame.find('('));
}

}  // namespace

TEST_CASE("after attach, growth is not lost among what was there before") {
  for (const bool is_brief : {false, true}) {
    Snapshot dump = dump_after(600, "Zlib", [](int minute) { return 6000 + 10 * std::max(0, minute - 571); });
    dump.timeline.erase(dump.timeline.begin(), dump.timeline.end() - 30);
    for (std::size_t index = 0; is_brief && index < dump.timeline.size(); ++index) {
      dump.timeline[index].time_ns =
          600 * kMinuteNs - (29 - static_cast<Nanoseconds>(index)) * kSecondNs / 20;
    }
    const auto site = [](const char* function, Bytes bytes) {
      return Site{"Zlib", {{.function = function}}, Blocks{bytes, 100}};
    };
    dump.sites = {site("(before memstat came: blocks of other sizes)", 6000 * kMB),
                  site("deflateInit2_", 290 * kMB)};
    dump.java_callers = {{.category = "Zlib",
                          .frames = frames_of({"java.util.zip.Deflater.init", "shop.Orders.export"}),
                          .bytes = 290 * kMB,
                          .count = 100}};
    CHECK(verdict({dump}) == "growth Zlib 290");
    CHECK(first_of(dump).app_method == "shop.Orders.export(Source.java:1)");
    CHECK(first_of(dump).site == "deflateInit2_");
  }
}

TEST_CASE("the line that compiles scripts is blamed, though running them makes as many classes") {
  const auto blamed = [](Count compiling_blocks, Count running_blocks) {
    Snapshot dump = dump_after(60, "Metaspace", [](int minute) { return minute; });
    dump.class_loaders = {{"groovy.lang.GroovyClassLoader", 900, 900}};
    const auto caller = [](const Methods& methods, Count blocks) {
      return JavaCaller{.category = "Class", .frames = frames_of(methods), .bytes = kMB, .count = blocks};
    };
    const char* define = "java.lang.ClassLoader.defineClass1";
    dump.java_callers = {
        caller({define, "groovy.lang.GroovyShell.parse", "shop.Rules.compile"}, compiling_blocks),
        caller({define, "org.codehaus.groovy.runtime.CallSite.call", "shop.Rules.apply"}, running_blocks)};
    return first_of(dump).app_method;
  };
  CHECK(blamed(9000, 8000) == "shop.Rules.compile(Source.java:1)");
  CHECK(blamed(8000, 9000) == "shop.Rules.compile(Source.java:1)");
  CHECK(blamed(100, 9000) == "shop.Rules.apply(Source.java:1)");
}

TEST_CASE("the user's own line is inferred") {
  // Past a known library, and past one that the main class does not belong to.
  CHECK(own_method({"org.rocksdb.RocksDB.get", "org.rocksdb.RocksDB.find", "shop.Orders.load",
                    "org.apache.catalina.Valve.invoke"}) == "shop.Orders.load");
  CHECK(own_method({"io.acme.Codec.init", "io.acme.Codec.<init>", "net.glue.Pack.run",
                    "com.shop.orders.Export.run", "com.shop.app.App.main"}) == "com.shop.orders.Export.run");
  CHECK(own_method({"com.github.a.Codec.init", "com.github.a.Codec.open", "com.github.b.Job.run", "...",
                    "com.github.b.App.main"}) == "com.github.b.Job.run");
  // Without a main class, the package that has the native method is a library's.
  CHECK(own_method({"io.acme.Codec.init", "io.acme.Codec.<init>", "com.shop.Export.run",
                    "java.lang.Thread.run"}) == "com.shop.Export.run");
  CHECK(own_method({"com.shop.Jni.pack", "com.shop.Export$$Lambda.run", "com.shop.Export.run"}) ==
        "com.shop.Export.run");
  CHECK(own_method({"java.util.zip.Deflater.init", "com.shop.shaded.netty.Zip.<init>",
                    "com.shop.App.main"}) == "com.shop.App.main");
  CHECK(own_method({"java.util.zip.Deflater.init", "io.netty.Zip.<init>", "...", "java.lang.Thread.run"})
            .empty());
}

TEST_CASE("the user's packages can be named") {
  const Methods stack = {"io.acme.Codec.init", "org.apache.minefield.Zip.run", "org.apache.mine.Job.run",
                         "com.shop.App.main"};
  CHECK(own_method(stack) == "com.shop.App.main");
  CHECK(own_method(stack, {{"org.apache.mine"}}) == "org.apache.mine.Job.run");
  CHECK(own_method(stack, {{"org.apache.mine.Job", "com.shop"}}) == "org.apache.mine.Job.run");
  CHECK(own_method(stack, {{"org.elsewhere"}}).empty());
}

TEST_CASE("the user's line is never cut from the text") {
  Methods stack(60, "org.apache.deep.Layer.call");
  stack.insert(stack.end(), {"com.shop.Export.run", "com.shop.App.main"});
  CHECK_THAT(text_of({leak_from("Lib codec", stack)}),
             contains("> at com.shop.Export.run(") && contains("... 52 more"));
}

TEST_CASE("advice is for the library that the user called, not for the JDK beneath it") {
  const Methods jdk = {"jdk.internal.misc.Unsafe.allocateMemory0", "java.nio.DirectByteBuffer.<init>"};
  const auto advice = [&](const Methods& above) {
    Methods stack = jdk;
    stack.insert(stack.end(), above.begin(), above.end());
    return first_of(leak_from("Other", stack)).advice.at(0);
  };
  CHECK_THAT(advice({"shop.App.main"}), contains("direct buffers that are allocated at shop.App.main("));
  CHECK_THAT(advice({"io.acme.Table.<init>", "shop.App.main"}),
             contains("each io.acme.Table that is made at shop.App.main("));
  CHECK_THAT(advice({"io.netty.buffer.PoolArena.newChunk", "org.apache.arrow.memory.Allocator.buffer",
                     "shop.App.main"}),
             contains("Arrow") && !contains("Netty"));
  // Netty only calls this code.
  CHECK_THAT(advice({"shop.Handler.read", "io.netty.buffer.PoolArena.run"}), !contains("Netty"));
}

TEST_CASE("a stack that only grew a pool is not blamed") {
  const Finding finding = first_of(
      leak_from("Other", {"jdk.internal.misc.Unsafe.allocateMemory0",
                          "io.grpc.netty.shaded.io.netty.buffer.PoolArena.newChunk", "shop.App.main"}));
  CHECK(finding.app_method.empty());
  CHECK_THAT(finding.advice.at(0), contains("release()") && !contains("shop.App"));
}

TEST_CASE("the line that opens an object is blamed, not the one that fills it") {
  Snapshot dump = leak_from(
      "Lib codec", {"io.acme.Cursor.fetch0", "io.acme.Cursor.fetch", "shop.Scan.next", "shop.App.main"});
  dump.java_callers.push_back(
      {"Lib codec", frames_of({"io.acme.Db.start0", "io.acme.Db.<init>", "shop.App.main"}), "", 2 * kMB, 20});
  CHECK_THAT(first_of(dump).app_method, contains("shop.Scan.next"));
  dump.java_callers.push_back(
      {"Lib codec",
       frames_of({"io.acme.Cursor.init0", "io.acme.Cursor.<init>", "shop.Scan.open", "shop.App.main"}), "",
       kMB, 600});
  CHECK_THAT(first_of(dump).advice.at(0), contains("each io.acme.Cursor that is made at shop.Scan.open("));
}

TEST_CASE("one mistake that fills two libraries is one finding") {
  const Methods stack = {"io.acme.Reader.init", "io.acme.Reader.<init>", "shop.App.main"};
  Snapshot dump = leak_from("Lib codec", stack);
  for (TimelinePoint& point : dump.timeline) {
    point.categories.push_back({"Lib glue", point.categories[0].bytes / 2});
  }
  dump.categories.push_back({.name = "Lib glue", .committed_bytes = 30 * kMB});
  CHECK(verdict({dump}) == "growth Lib codec 60, growth Lib glue 30");
  dump.java_callers.push_back({"Lib glue", frames_of(stack), "", 30 * kMB, 600});
  CHECK(verdict({dump}) == "growth Lib codec 60");
  CHECK_THAT(text_of({dump}), contains("Lib glue grew"));
}

}  // namespace memstat::test
