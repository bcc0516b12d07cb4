// The one model: every format is read into, or written from, a Snapshot.
// A member's name is its key in the JSON dump, so renaming one breaks stored dumps.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/category_names.hpp"
#include "report/cgroup.hpp"
#include "report/enum_names.hpp"
#include "report/history.hpp"
#include "report/holders.hpp"
#include "report/jit.hpp"
#include "report/jvm.hpp"
#include "report/notes.hpp"
#include "report/resident.hpp"
#include "report/usage.hpp"

namespace memstat {

inline constexpr int kFormatVersion = 1;

struct ClassCounts {
  Count total = 0;
  std::optional<Count> instance;
  std::optional<Count> array;
  bool operator==(const ClassCounts&) const = default;
};

// NMT's Metadata and Class space blocks: a breakdown, never added to a total.
struct MetaspaceUsage {
  Bytes reserved_bytes = 0;
  Bytes committed_bytes = 0;
  Bytes used_bytes = 0;
  std::optional<Bytes> free_bytes;
  Bytes waste_bytes = 0;
  bool operator==(const MetaspaceUsage&) const = default;
};

struct Category {
  std::string name;
  // malloc + arena + mmap + stack + tracking overhead.
  Bytes reserved_bytes = 0;
  Bytes committed_bytes = 0;
  Blocks malloc;
  Blocks arena;
  Space mmap;
  Space stack;
  std::optional<Count> threads;
  std::optional<ClassCounts> classes;
  std::optional<MetaspaceUsage> metadata;
  std::optional<MetaspaceUsage> class_space;
  std::optional<Bytes> readonly_bytes;
  Bytes tracking_overhead_bytes = 0;
  // When malloc, and committed mappings, last reached their peaks.
  std::optional<Nanoseconds> malloc_peak_time_ns;
  std::optional<Nanoseconds> mmap_peak_time_ns;
  // All that the JVM's cleaner and finalizer threads have freed so far.
  std::optional<Bytes> freed_after_gc_bytes;
  bool operator==(const Category&) const = default;
};

struct Frame {
  std::uint64_t address = 0;
  // Demangled. Empty where no symbol covers the address.
  std::string function;
  // From the start of the function or, without one, of the library.
  std::uint64_t offset = 0;
  // The file's name, without its folder. Empty in generated code.
  std::string library;
  // In hex. Given only where there is no function.
  std::string build_id;
  bool operator==(const Frame&) const = default;
};

// A call site. It has either blocks or mappings.
struct Site {
  std::string category;
  // Innermost first, past the allocator wrappers.
  std::vector<Frame> frames;
  std::optional<Blocks> malloc;
  std::optional<Space> mmap;
  bool operator==(const Site&) const = default;
};

struct AddressRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  bool operator==(const AddressRange&) const = default;
};

// A reservation in the virtual memory map.
struct Region {
  AddressRange range;
  std::string category;
  std::vector<Frame> frames;
  std::vector<AddressRange> committed;
  bool operator==(const Region&) const = default;
};

// Threads whose names are the same but for digits.
struct ThreadPool {
  std::string name;
  Count threads = 0;
  Bytes stack_reserved_bytes = 0;
  Bytes stack_resident_bytes = 0;
  // Live blocks that the pool's threads allocated, ended threads included.
  Bytes malloc_bytes = 0;
  Count malloc_count = 0;
  // The same bytes by category, largest first.
  std::vector<CategoryBytes> categories;
  bool operator==(const ThreadPool&) const = default;
};

// The Java stack behind some live native blocks.
struct JavaCaller {
  std::string category;
  // Innermost first, each as "java.util.zip.Deflater.<init>(Deflater.java:206)".
  std::vector<std::string> frames;
  std::string thread_pool;
  Bytes bytes = 0;
  Count count = 0;
  bool operator==(const JavaCaller&) const = default;
};

// What a dump was taken for.
enum class Trigger { unknown, signal, exit, interval, threshold, query };
constexpr auto names_of(Trigger) {
  return std::array{"", "signal", "exit", "interval", "threshold", "query"};
}

struct ProcessInfo {
  std::int64_t pid = 0;
  std::string host;
  // The executable's name. Arguments are left out, since they can hold secrets.
  std::string program;
  // Such as "OpenJDK 64-Bit Server VM 21.0.10". Empty where there is no JVM.
  std::string jvm;
  std::int64_t start_unix_ns = 0;
  Nanoseconds time_ns = 0;
  Count dump_number = 0;
  Trigger trigger = Trigger::unknown;
  // The processors that the JVM sized itself for, and its collector, such as "G1". Empty where not known.
  std::optional<Count> processors;
  std::optional<std::string> collector;
  // The main class, or the jar's file name. "" for a JVM that was given none, as by `java -version`.
  std::optional<std::string> main;
  bool operator==(const ProcessInfo&) const = default;
};

// When the dump was taken.
inline std::int64_t unix_time_ns(const ProcessInfo& process) {
  return process.start_unix_ns + process.time_ns;
}

enum class Source { memstat, nmt };
constexpr auto names_of(Source) {
  return std::array{"memstat", "nmt"};
}

struct Snapshot {
  Source source = Source::memstat;
  // What the amounts were rounded to: 1 in JSON from the shim, 1024 in a KB report.
  Bytes unit_bytes = 1;
  std::optional<ProcessInfo> process;
  // Some allocations could not be recorded, or the text was cut off. A note says which.
  bool incomplete = false;
  std::vector<Note> notes;
  // How far a malloc peak can be from the truth. 0: all are exact.
  Bytes peak_error_bytes = 0;

  Space total;
  // NMT's "malloc:" and "mmap:" lines, which add up to the total.
  std::optional<Blocks> total_malloc;
  std::optional<Space> total_mmap;
  // In print order: HotSpot's, then ours.
  std::vector<Category> categories;
  // malloc sites and then mmap sites, each largest first.
  std::vector<Site> sites;
  // By address. Only at the detail level.
  std::vector<Region> regions;

  // The largest finished compilations, largest first, and those still running.
  std::vector<Compilation> compilations;
  std::vector<Compilation> running_compilations;
  std::vector<CompilerTotals> compiler_totals;
  std::vector<CompilerQueue> compiler_queues;
  std::vector<HeapRegion> heap_regions;
  std::vector<RegionChange> region_changes;

  Resident resident;
  std::optional<Cgroup> cgroup;
  std::optional<JvmSizing> jvm_sizing;
  // Largest first.
  std::vector<TmpfsMount> tmpfs_mounts;
  // Deleted, but held open by the process.
  std::vector<FileGroup> deleted_files;
  std::vector<LoaderGroup> class_loaders;
  std::vector<ClassGroup> class_groups;
  std::vector<ThreadPool> thread_pools;
  std::vector<JavaCaller> java_callers;
  // Only where a search for them was asked for. Largest first.
  std::vector<Holder> holders;
  std::vector<BufferPool> buffer_pools;
  std::optional<HolderSearch> holder_search;
  // Oldest first, and finer for recent time.
  std::vector<TimelinePoint> timeline;

  bool operator==(const Snapshot&) const = default;
};

}  // namespace memstat
