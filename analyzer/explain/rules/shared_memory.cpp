// Files in a tmpfs, which the kernel cannot drop.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "analyzer/explain/charge.hpp"
#include "analyzer/explain/mapped.hpp"
#include "analyzer/explain/rules.hpp"

namespace memstat::explanation {
namespace {

// Other cgroups can be charged for a mount, so it is the one that changed as the charge did.
const TmpfsMount* find_mount(const Record& record, Bytes bytes) {
  const std::vector<TmpfsMount>& earlier = record.first().tmpfs_mounts;
  const TmpfsMount* best = nullptr;
  std::pair<Bytes, Bytes> best_score;
  for (const TmpfsMount& mount : record.last().tmpfs_mounts) {
    const auto before = std::ranges::find(earlier, mount.path, &TmpfsMount::path);
    const Bytes gained_bytes = mount.used_bytes - (before == earlier.end() ? 0 : before->used_bytes);
    const std::pair score(record.dumps().size() > 1 ? gained_bytes : 0, -std::abs(mount.used_bytes - bytes));
    if (mount.used_bytes < bytes / 4 || (best != nullptr && score <= best_score)) continue;
    best = &mount;
    best_score = score;
  }
  return best;
}

}  // namespace

std::vector<Finding> rules::shared_memory(const Facts& facts) {
  std::optional<Finding> finding =
      growth_outside(facts, owner::kSharedMemory, "The cgroup's tmpfs and shared memory",
                     &CgroupLevels::shared_memory_bytes);
  if (!finding) return {};
  std::string place = "/dev/shm, or in any tmpfs or memory-backed volume,";
  if (const TmpfsMount* mount = find_mount(facts.record, finding->bytes)) {
    place = mount->path;
    finding->evidence.push_back(
        fmt::format("The tmpfs {} holds {}{}.", mount->path, format_size(mount->used_bytes),
                    mount->size_bytes ? " of at most " + format_size(*mount->size_bytes) : ""));
    if (!mount->folders.empty() && mount->folders.front().bytes >= finding->bytes / 10) {
      const FileGroup& files = mount->folders.front();
      place = files.folder == "*" ? mount->path : files.folder;
      finding->evidence.push_back(
          fmt::format("{} of it is {}.", format_size(files.bytes), describe_files(files)));
    }
  } else if (facts.last().cgroup.value_or(Cgroup()).working_set_bytes) {
    // Only a dump with that figure has looked for mounts.
    finding->evidence.emplace_back(
        "No tmpfs that this process can see holds as much. It may be in another container's, or in memfd, "
        "System V "
        "or shared anonymous memory.");
  }
  if (const Bytes bytes = mapped_files_in(facts.last()).in_memory_bytes; bytes >= finding->bytes / 10) {
    finding->evidence.push_back(fmt::format("This process has {} of such files mapped.", format_size(bytes)));
  }
  finding->advice = {
      fmt::format("Files in {} count against the limit until they are deleted and closed, and can outlive "
                  "the process. Delete "
                  "them sooner, write them to a disk, or give the mount a size that the limit has room for.",
                  place)};
  return {*finding};
}

}  // namespace memstat::explanation
