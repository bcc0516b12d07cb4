// What the dumps show, worked out once for all rules. Nothing here decides what is worth a finding.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyzer/explain/culprit.hpp"
#include "analyzer/explain/explain.hpp"
#include "analyzer/explain/record.hpp"
#include "report/units.hpp"

namespace memstat::explanation {

// What the compilers of a healthy JVM take and give back as it warms up.
inline constexpr Bytes kUsualCompilerBytes = 64 * kMB;
// No JVM takes longer to warm up.
inline constexpr Nanoseconds kLongestWarmUpNs = 600 * kSecondNs;

// The highest that a subject has been.
struct Peak {
  // How far it is below that now.
  Bytes freed_bytes = 0;
  Bytes now_bytes = 0;
  std::optional<Nanoseconds> time_ns;
};

struct Trend {
  Subject subject;
  // The category of the subject that gained most.
  std::string owner;
  Memory memory = Memory::native;
  Series bytes;
  // All of its lasting growth, or what followed a faster start.
  Rise rise;
  // Only what came after warm-up.
  Rise late_rise;
  // The same as `rise`, for its count of live blocks.
  Rise blocks_rise;
  Peak peak;
  // The most that has been freed at once by the JVM's cleaner and finalizer threads.
  Bytes collected_bytes = 0;
  // What has come since they last did so, and has met no collection.
  Bytes uncollected_bytes = 0;
};

// Whether it shrinks and grows by design, as the heap and the collector's tables do.
bool is_elastic(const Trend& trend);

class Facts {
 public:
  Facts(std::span<const Snapshot> dumps, const ExplainSettings& settings);

  Record record;
  AppCode app;
  // One for each subject.
  std::vector<Trend> trends;
  // The first third of the process's life, and ten minutes at most. 0 where its age is not known.
  Nanoseconds warm_ns = 0;
  // The cgroup has a limit, and what the kernel cannot drop is close to it.
  bool is_near_limit = false;

  const Snapshot& last() const { return record.last(); }
  // Null where the last dump has no such category.
  const Trend* trend_of(const std::string& category) const;

  // The lasting growth of any series, as in Trend::rise. Growth after a faster start counts from `least`.
  Rise rise_of(const Series& series, Amount least) const;
  // Whether it has stopped, and stayed so for long enough to believe.
  bool is_levelled(const Rise& rise) const;
  // Whether it came in one go as the process started, and has levelled off.
  bool is_start_up(const Rise& rise) const;
  // The least growth that is not noise, for its shape and the size of the process.
  Bytes least_bytes(const Rise& rise) const;
  // The same for memory that has been freed: that share of the process, but 32MB to 512MB.
  Bytes share_bytes(int percent) const;

  // The two dumps whose difference is most like the rise.
  Window window_of(const Series& series, const Rise& rise) const;
  Culprit culprit_of(const Trend& trend, const Rise& rise) const;
  // Live blocks have owners, so those of freed memory come from the dump that had the most.
  Culprit culprit_at_fullest(const Trend& trend) const;

 private:
  Trend follow(const Subject& subject) const;
  Rise rise_since(const Series& series, Nanoseconds from_ns) const;
};

}  // namespace memstat::explanation
