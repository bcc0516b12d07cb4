// Why a part of a dump is missing, coarse or estimated.
#pragma once

#include <string>

namespace memstat {

struct Note {
  // One of those below, or of a later release.
  std::string feature;
  std::string reason;
  bool operator==(const Note&) const = default;
};

namespace feature {

inline constexpr char kArenas[] = "arenas";
inline constexpr char kCategories[] = "categories";
inline constexpr char kCgroup[] = "cgroup";
inline constexpr char kClasses[] = "classes";
inline constexpr char kCompilations[] = "compilations";
inline constexpr char kCompilerQueues[] = "compiler queues";
inline constexpr char kFiles[] = "files";
inline constexpr char kHeapRegions[] = "heap regions";
inline constexpr char kHolders[] = "holders";
inline constexpr char kJavaStacks[] = "java stacks";
inline constexpr char kResident[] = "resident";
inline constexpr char kRules[] = "rules";
inline constexpr char kSettings[] = "settings";
inline constexpr char kSites[] = "sites";
inline constexpr char kTracking[] = "tracking";

}  // namespace feature

// The reasons that the analyzer acts on. Stored dumps have these very words.
namespace reason {

inline constexpr char kStacksAreLowerBounds[] =
    "sampled: some threads allocated too fast, so a caller's bytes are a lower bound";

}  // namespace reason
}  // namespace memstat
