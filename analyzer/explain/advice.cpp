// What to try.
#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "report/categories.hpp"

namespace memstat::explanation {
namespace {

using Advice = std::vector<std::string>;

bool passes_through(const Finding& finding, std::string_view method) {
  return std::ranges::any_of(
      finding.java_stack, [&](const std::string& frame) { return frame.find(method) != std::string::npos; });
}

// JDK 8 has no Other, and files Unsafe's memory under Internal.
bool is_direct_memory(const Finding& finding, const Record& record) {
  return finding.owner == "Other" || (finding.owner == "Internal" &&
                                      (finding.site.empty() ? category_in(record.last(), "Other").name.empty()
                                                            : finding.site.starts_with("Unsafe_")));
}

bool has_jvm(const Snapshot& dump) {
  return dump.source == Source::nmt || (dump.process && !dump.process->jvm.empty());
}

bool is_library(const Finding& finding) {
  return !is_known_category(finding.owner) || finding.owner == "Program";
}

Advice on_direct_memory(const Finding& finding) {
  const char* cache =
      "Channel I/O on a heap buffer leaves a direct buffer of the same size cached in each thread. Limit "
      "that "
      "with -Djdk.nio.maxCachedBufferSize=262144, or read and write in smaller pieces.";
  const char* buffers =
      "A direct ByteBuffer is freed only once it is collected. Reuse buffers, and find what holds them in a "
      "heap "
      "dump. -XX:MaxDirectMemorySize sets a limit, at which the JVM collects.";
  const char* unsafe =
      "Memory from Unsafe, such as Netty's, needs an explicit free or release(), and JMX does not show it. A "
      "leak "
      "inside a pool's chunks shows here only as more chunks; -Dio.netty.leakDetection.level=paranoid finds "
      "Netty's.";
  if (passes_through(finding, ".foreign."))
    return {"Close the Arena. The global one never frees its memory."};
  if (passes_through(finding, "getTemporaryDirectBuffer")) return {cache};
  if (passes_through(finding, "DirectByteBuffer.<init>") || finding.kind == FindingKind::awaiting_gc)
    return {buffers};
  return finding.java_stack.empty() ? Advice{buffers, cache, unsafe} : Advice{unsafe};
}

Advice on_native_owner(const std::string& owner) {
  if (owner == "Zlib") return {"Call deflateEnd() or inflateEnd() on each stream."};
  if (owner == "Mapped Files") return {"Call munmap() on each mapping. Closing its file does not unmap it."};
  if (owner == "Thread") return {"Reuse threads, and join or detach each one that ends."};
  return {"Find what should free the memory of that call site. MEMSTAT_LEVEL=detail gives deeper stacks."};
}

Advice on_owner(const Finding& finding, const Record& record) {
  const std::string& owner = finding.owner;
  if (!has_jvm(record.last())) return on_native_owner(owner);
  if (is_direct_memory(finding, record)) return on_direct_memory(finding);
  if (owner == "Zlib") {
    return {
        "Call end() on each Deflater and Inflater, and close() on each GZIP, Zip and Jar stream. A stream "
        "does "
        "not end a Deflater that was passed to it."};
  }
  if (owner == "Mapped Files") {
    return {
        "A MappedByteBuffer stays mapped until it is collected, even if its file is closed and deleted. Map "
        "through an Arena and close it (JDK 22), or call Unsafe.invokeCleaner."};
  }
  if (owner == "Thread") {
    Advice advice = {"Share one executor or client, and shut down those that are done with."};
    if (record.last().resident.transparent_huge_pages == "always") {
      advice.emplace_back(
          "Set transparent huge pages to madvise, or update to a JDK that keeps them off stacks.");
    }
    return advice;
  }
  if (owner == "Class" || owner == "Metaspace") {
    return {
        "Classes are unloaded only with their loader. Find what holds old loaders in a heap dump, and reuse "
        "generated classes. -XX:MaxMetaspaceSize turns the kill into an OutOfMemoryError."};
  }
  if (owner == "Compiler" || owner == "Arena Chunk") {
    return {
        "Keep the method from being compiled with -XX:CompileCommand=exclude,CLASS::METHOD, or split it. JDK "
        "22 "
        "and later can cap a compilation with -XX:CompileCommand=MemLimit,*.*,256m."};
  }
  if (owner == "Java Heap" || owner == "JVM") {
    return {
        "Lower -Xmx or -XX:MaxRAMPercentage, or raise the limit, to leave room for what is outside the "
        "heap."};
  }
  if (owner == "Unknown" && !finding.java_stack.empty()) {
    return {"This Java code gets the memory from a foreign function, so it must call the one that frees it."};
  }
  if (owner == "Code") return {"-XX:ReservedCodeCacheSize limits compiled code."};
  if (is_library(finding)) {
    return {
        "Close each object of this library that wraps native memory. If they are all closed, the library "
        "leaks: try another version, and MEMSTAT_LEVEL=detail for deeper native stacks."};
  }
  return {
      "This is the JVM's own memory. MEMSTAT_LEVEL=detail gives deeper stacks to search its bug tracker "
      "for."};
}

Advice on_retention(const Record& record) {
  const std::string allocator = record.last().resident.allocator.value_or("glibc");
  if (allocator != "glibc")
    return {"Have " + allocator + " return freed pages sooner: see its decay or release setting."};
  return {has_jvm(record.last())
              ? "`jcmd PID System.trim_native_heap` returns free pages now, and "
                "-XX:TrimNativeHeapInterval=60000 does so each minute (JDK 17.0.9 and later)."
              : "Call malloc_trim(0) after freeing much, to return the free pages.",
          "MALLOC_ARENA_MAX=2 makes threads share their free memory. jemalloc returns it by itself."};
}

Advice on_outside(const std::string& owner) {
  if (owner == "Kernel") {
    return {
        "Look at the slab and sock lines of the cgroup's memory.stat. Looking up many file names that do not "
        "exist fills the dentry cache, and unread sockets hold buffers."};
  }
  if (owner == "Shared Memory") {
    return {
        "Files in /dev/shm, or in any tmpfs or memory-backed volume, count against the limit until deleted."};
  }
  if (owner == "Page Cache") {
    return {
        "The kernel drops clean cache before it kills, so this is mostly harmless. Alert on the charge "
        "without it."};
  }
  return {
      "List the cgroup's processes: children that never end, probes and debugging shells share the limit."};
}

bool can_name_java_callers(const Finding& finding, const Record& record) {
  return finding.owner == "Zlib" || finding.owner == "Mapped Files" || finding.owner == "Thread" ||
         is_library(finding) || is_direct_memory(finding, record);
}

}  // namespace

std::vector<std::string> advice_for(const Finding& finding, const Record& record) {
  if (finding.kind == FindingKind::outside_process) return on_outside(finding.owner);
  if (finding.kind == FindingKind::allocator_retention) return on_retention(record);
  const Snapshot& dump = record.last();
  const bool is_peak = finding.kind == FindingKind::past_peak;
  Advice advice =
      is_peak && finding.owner != "Compiler"
          ? Advice{"A limit must leave room for the peak. Bound how much of that work runs at once."}
          : on_owner(finding, record);
  if (is_peak && dump.source == Source::memstat) {
    advice.emplace_back("MEMSTAT_THRESHOLD takes a dump during the next peak.");
  }
  if (!has_jvm(dump) || !can_name_java_callers(finding, record)) return advice;
  if (finding.kind == FindingKind::growth && finding.owner != "Thread" &&
      record.collections_since(record.start_ns()) == 0) {
    advice.emplace_back(
        "Run `jcmd PID GC.run` and take one more dump, to tell a leak from memory that waits for a GC.");
  }
  if (!is_peak && dump.java_callers.empty() && !lacks_json(dump)) {
    advice.emplace_back("Start the JVM with `memstat run --java-stacks` to see the Java method.");
  }
  return advice;
}

}  // namespace memstat::explanation
