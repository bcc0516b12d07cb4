// The facts about a cgroup's charge that the opening and the rules share.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/explain/facts.hpp"
#include "analyzer/explain/limit.hpp"

namespace memstat::explanation {

// The owners that are no category.
namespace owner {

inline constexpr char kAllocator[] = "Allocator";
inline constexpr char kDeletedFiles[] = "Deleted Files";
inline constexpr char kKernel[] = "Kernel";
inline constexpr char kLibraries[] = "Libraries";
inline constexpr char kOtherProcesses[] = "Other Processes";
inline constexpr char kPageCache[] = "Page Cache";
inline constexpr char kProcess[] = "This Process";
inline constexpr char kSharedMemory[] = "Shared Memory";

}  // namespace owner

// Where the kernel kills or, without that, where it throttles. 0 without either.
Bytes limit_of(const Snapshot& dump);
// memory.high, or else the same.
Bytes first_ceiling_of(const Snapshot& dump);
// Whether what the kernel cannot drop, or has swapped out, is close to the limit or to memory.high.
bool is_close_to_limit(const Snapshot& dump);
// What the kernel cannot drop, in memory or in swap. It kills when that passes the limit and the room in
// swap.
Bytes demand_of(const CgroupLevels& levels);
Bytes swap_room_bytes(const Cgroup& cgroup);

// Largest first. They add up to the charge. The dump must have a cgroup.
std::vector<LimitPart> parts_of_charge(const Snapshot& dump);

// How much of the heap is in memory or may be in swap.
Bytes touched_heap_bytes(const Snapshot& dump);
// A limit with room for the page cache that a program's code needs, in round figures.
Bytes limit_for(Bytes demand_bytes);

using LevelOf = std::function<Bytes(const CgroupLevels&)>;

// From the timeline, or else from the dumps.
Series series_of_levels(const Facts& facts, const LevelOf& level_of);

// The growth or the size of a part outside the process, if it is worth a finding. Unrelated processes can
// share a cgroup, so that takes a limit that is near, or a cgroup that the process has nearly to itself.
std::optional<Finding> growth_outside(const Facts& facts, const char* owner, const std::string& what,
                                      const LevelOf& level_of);

// "12 files in /dev/shm, such as a.log"
std::string describe_files(const FileGroup& files, const char* noun = "file");

}  // namespace memstat::explanation
