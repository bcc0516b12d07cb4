// The timeline, thresholds, and cgroups on made-up file trees.
#include <algorithm>

#include "report/units.hpp"
#include "shim/proc/cgroup.hpp"
#include "shim/snapshot/timeline.hpp"
#include "shim/triggers/thresholds.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace memstat::test {
namespace {

class Tree {
 public:
  Tree(std::string_view membership, std::string_view mounts) {
    put("proc/thread-self/cgroup", membership);
    put("proc/thread-self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" + std::string(mounts));
  }

  void put(const fs::path& path, std::string_view text) const {
    fs::create_directories((root_ / path).parent_path());
    write_file(root_ / path, text);
  }
  os::MemoryCgroup cgroup() const { return os::MemoryCgroup(root_.path()); }
  std::string problem() const {
    os::MemoryCgroup group = cgroup();
    return group.read_parts(0) ? "" : group.problem();
  }

 private:
  TempDir root_;
};

constexpr std::string_view kV2Mount =
    "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

}  // namespace

TEST_CASE("timeline: a day of points is bounded, and finer for recent time") {
  constexpr Count kDaySeconds = 86'400;
  constexpr Count kSpikeSecond = 12'345;
  dump::Timeline timeline;
  const auto point_at = [](Count second) {
    return TimelinePoint{second * kSecondNs,      second == kSpikeSecond ? kGB : kMB, {}, second, 7,
                         {{"Zlib", second << 30}}};
  };
  for (Count second = 0; second <= kDaySeconds; second += 5) {
    timeline.add(point_at(second));
  }
  const std::vector<TimelinePoint> points = timeline.points();
  REQUIRE(points.size() == dump::Timeline::kMaxPoints);
  CHECK(points.front() == point_at(0));
  CHECK(points.back() == point_at(kDaySeconds));
  CHECK(std::ranges::count(points, point_at(kSpikeSecond)) == 1);
  for (std::size_t index = 1; index < points.size(); ++index) {
    const Count gap_seconds = (points[index].time_ns - points[index - 1].time_ns) / kSecondNs;
    const Count age_seconds = kDaySeconds - points[index].time_ns / kSecondNs;
    CAPTURE(age_seconds);
    CHECK(gap_seconds <= (age_seconds < 120 ? 5 : age_seconds < 3600 ? 600 : 3000));
  }
}

TEST_CASE("thresholds: each is passed once, until memory falls well below it") {
  dump::Thresholds thresholds({{.bytes = 100 * kMB}, {.bytes = 200 * kMB}, {.bytes = 300 * kMB}});
  std::vector<Bytes> passed_at_mb;
  for (const Bytes mb : {50, 99, 100, 150, 95, 101, 89, 102, 400, 500}) {
    if (thresholds.check({.rss_bytes = mb * kMB}).passed) passed_at_mb.push_back(mb);
  }
  CHECK(passed_at_mb == std::vector<Bytes>{100, 102, 400});
}

TEST_CASE("thresholds: a percentage is of the limit, and nearer is checked sooner") {
  dump::Thresholds thresholds({Threshold{.percent = 80}});
  CHECK_FALSE(thresholds.check({100 * kGB, 100 * kGB, std::nullopt}).passed);
  const auto far = thresholds.check({100 * kGB, kGB, 10 * kGB});
  const auto near = thresholds.check({kGB, 8 * kGB - 1, 10 * kGB});
  CHECK_FALSE(far.passed);
  CHECK_FALSE(near.passed);
  CHECK(near.pause_ns * 10 < far.pause_ns);
  CHECK(thresholds.check({kGB, 8 * kGB, 10 * kGB}).passed);
}

TEST_CASE("cgroup: v2 in a container's own namespace") {
  const Tree tree("0::/\n", kV2Mount);
  tree.put("sys/fs/cgroup/memory.max", "2000\n");
  tree.put("sys/fs/cgroup/memory.current", "1000\n");
  const std::string statistics =
      "anon_thp 1\nanon 600\nfile_mapped 2\nfile 330\nkernel_stack 10\npagetables 20\nsock 5\nshmem 30\n"
      "inactive_file 200\nactive_file 100\nslab 25\n";
  tree.put("sys/fs/cgroup/memory.stat", statistics + "kernel 65\n");
  CHECK(tree.cgroup().read_parts(450) == Cgroup{2, 2000, 1000, 450, 150, 300, 30, 70});
  CHECK(tree.cgroup().read_unreclaimable_bytes() == 700);
  // The kernel's two counts can be a little apart.
  CHECK(tree.cgroup().read_parts(610)->other_processes_bytes == 0);

  tree.put("sys/fs/cgroup/memory.stat", statistics);
  CHECK(tree.cgroup().read_parts(450)->kernel_bytes == 60);
  tree.put("sys/fs/cgroup/memory.max", "max\n");
  CHECK(tree.cgroup().read_parts(450) == Cgroup{2, std::nullopt, 1000, 450, 150, 300, 30, 60});
}

TEST_CASE("cgroup: the tightest limit above the process counts, with its charge") {
  const Tree tree("0::/pods/pod:1/app/leaf\n", kV2Mount);
  const auto put_group = [&](const std::string& group, const char* limit, const char* charge) {
    tree.put("sys/fs/cgroup/" + group + "/memory.max", limit);
    tree.put("sys/fs/cgroup/" + group + "/memory.current", charge);
  };
  put_group("pods", "max", "3");
  put_group("pods/pod:1", "max", "2");
  put_group("pods/pod:1/app", "max", "1");
  CHECK(tree.cgroup().read_charge_bytes() == 1);
  put_group("pods", "9000", "3");
  put_group("pods/pod:1", "5000", "2");
  CHECK(tree.cgroup().limit_bytes() == 5000);
  CHECK(tree.cgroup().read_charge_bytes() == 2);
  put_group("pods/pod:1/app", "5000", "1");
  CHECK(tree.cgroup().read_charge_bytes() == 1);
}

TEST_CASE("cgroup: v1 beside v2, mounted at the container's group") {
  const Tree tree(
      "5:cpu,cpuacct:/other\n4:hugetlb,memory:/docker/abc\n0::/\n",
      std::string(kV2Mount) +
          "31 22 0:27 /docker/abc /cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
          "32 22 0:28 /docker/ab /wrong ro - cgroup cgroup rw,hugetlb,memory\n"
          "33 22 0:28 /docker/abc /my\\040groups ro master:9 - cgroup cgroup rw,hugetlb,memory\n");
  const std::string statistics =
      "cache 1\nrss 1\ntotal_cache 330\ntotal_rss_huge 1\ntotal_rss 600\ntotal_shmem 30\n"
      "total_inactive_file 200\ntotal_active_file 100\n";
  tree.put("my groups/memory.limit_in_bytes", "9223372036854771712\n");
  tree.put("my groups/memory.usage_in_bytes", "1000\n");
  tree.put("my groups/memory.stat", statistics + "hierarchical_memory_limit 9223372036854771712\n");
  CHECK(tree.cgroup().read_parts(450) == Cgroup{1, std::nullopt, 1000, 450, 150, 300, 30, std::nullopt});

  tree.put("my groups/memory.kmem.usage_in_bytes", "70\n");
  tree.put("my groups/memory.stat", statistics + "hierarchical_memory_limit 3000\n");
  CHECK(tree.cgroup().read_parts(450) == Cgroup{1, 3000, 1000, 450, 150, 300, 30, 70});
  tree.put("my groups/memory.limit_in_bytes", "2000\n");
  CHECK(tree.cgroup().limit_bytes() == 2000);
  CHECK(tree.cgroup().read_unreclaimable_bytes() == 700);
}

TEST_CASE("cgroup: what is missing or damaged is named") {
  CHECK_THAT(os::MemoryCgroup(TempDir().path()).problem(),
             contains("/proc/thread-self/cgroup: No such file"));
  CHECK(Tree("3:cpu:/\n", kV2Mount).problem() == "the process is in no memory cgroup");
  CHECK(Tree("0::/\n", "garbage\n - \n\n").problem() == "the process's memory cgroup is not mounted");
  CHECK(Tree("0::/../sibling\n", kV2Mount).problem() == "the process's memory cgroup is not mounted");

  const Tree tree("0::/\n", kV2Mount);
  CHECK_THAT(tree.problem(), contains("memory.current: No such file"));
  tree.put("sys/fs/cgroup/memory.current", "plenty\n");
  CHECK_THAT(tree.problem(), contains("memory.current: unexpected content"));
  tree.put("sys/fs/cgroup/memory.current", "1\n");
  CHECK_THAT(tree.problem(), contains("memory.stat: No such file"));
  tree.put("sys/fs/cgroup/memory.stat", "");
  CHECK_THAT(tree.problem(), contains("memory.stat has no figure for anonymous memory"));
}

}  // namespace memstat::test
