// Cgroups on made-up file trees, and the thresholds on their figures.
#include "shim/proc/cgroup.hpp"

#include <algorithm>
#include <functional>

#include "report/units.hpp"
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
  Cgroup parts(Bytes own_bytes = 450) const { return cgroup().read_parts(own_bytes).value(); }
  std::string problem() const {
    os::MemoryCgroup group = cgroup();
    return group.read_parts(0) ? "" : group.problem();
  }

 private:
  TempDir root_;
};

constexpr std::string_view kV2Mount =
    "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

// This process, other processes, page cache, shared memory and kernel.
std::vector<Bytes> split_of(const Cgroup& cgroup) {
  return {cgroup.process_bytes, cgroup.other_processes_bytes, cgroup.page_cache_bytes,
          cgroup.shared_memory_bytes, cgroup.kernel_bytes.value_or(-1)};
}

// The levels, from 1 MB on, at which 80% gives a dump. `fill` puts a level into the cgroup's figures.
std::vector<Bytes> dumps_at_mb(Cgroup cgroup, const std::function<void(Cgroup&, Bytes)>& fill) {
  dump::Thresholds thresholds({Threshold{.percent = 80}});
  std::vector<Bytes> levels_mb;
  for (Bytes mb = 1; mb <= 300; ++mb) {
    fill(cgroup, mb * kMB);
    if (thresholds.check({.cgroup = cgroup}).passed) levels_mb.push_back(mb);
  }
  return levels_mb;
}

void fill_memory(Cgroup& cgroup, Bytes bytes) {
  cgroup.unreclaimable_bytes = bytes;
}

}  // namespace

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
  const auto check = [&](Bytes rss_bytes, Bytes bytes, std::optional<Bytes> limit_bytes) {
    return thresholds.check({rss_bytes, Cgroup{.limit_bytes = limit_bytes, .unreclaimable_bytes = bytes}});
  };
  CHECK_FALSE(check(100 * kGB, 100 * kGB, std::nullopt).passed);
  const auto far = check(100 * kGB, kGB, 10 * kGB);
  const auto near = check(kGB, 8 * kGB - 1, 10 * kGB);
  CHECK_FALSE(far.passed);
  CHECK_FALSE(near.passed);
  CHECK(near.pause_ns * 10 < far.pause_ns);
  CHECK(check(kGB, 8 * kGB, 10 * kGB).passed);
}

TEST_CASE("thresholds: each of a cgroup's ceilings gives its dump") {
  using Levels = std::vector<Bytes>;
  CHECK(dumps_at_mb({.version = 2, .high_bytes = 100 * kMB}, fill_memory) == Levels{80});
  CHECK(dumps_at_mb({.version = 2, .limit_bytes = 200 * kMB, .high_bytes = 100 * kMB}, fill_memory) ==
        Levels{80, 160});
  CHECK(dumps_at_mb({.version = 2, .limit_bytes = 100 * kMB}, [](Cgroup& cgroup, Bytes bytes) {
          fill_memory(cgroup, std::min(bytes, 100 * kMB));
          cgroup.swap_bytes = std::max<Bytes>(0, bytes - 100 * kMB);
          cgroup.swap_left_bytes = 200 * kMB - *cgroup.swap_bytes;
        }) == Levels{80, 240});
  // In v1, cached file names pass for unreclaimable until the kernel drops them.
  CHECK(dumps_at_mb({.version = 1, .limit_bytes = 200 * kMB}, [](Cgroup& cgroup, Bytes bytes) {
          cgroup.kernel_bytes = std::clamp(200 * kMB - bytes, Bytes{0}, 150 * kMB);
          fill_memory(cgroup, bytes + *cgroup.kernel_bytes);
        }) == Levels{10, 160});
}

TEST_CASE("cgroup: v2 in a container's own namespace") {
  const Tree tree("0::/\n", kV2Mount);
  tree.put("sys/fs/cgroup/memory.max", "2000\n");
  tree.put("sys/fs/cgroup/memory.current", "1000\n");
  const std::string statistics =
      "anon_thp 1\nanon 600\nfile_mapped 2\nfile 330\nkernel_stack 10\npagetables 20\nsock 5\nshmem 30\n"
      "inactive_file 200\nactive_file 100\nslab_reclaimable 15\nslab 25\n";
  tree.put("sys/fs/cgroup/memory.stat", statistics + "kernel 65\n");
  CHECK(tree.parts() == Cgroup{.version = 2,
                               .limit_bytes = 2000,
                               .charge_bytes = 1000,
                               .process_bytes = 450,
                               .other_processes_bytes = 150,
                               .page_cache_bytes = 300,
                               .shared_memory_bytes = 30,
                               .kernel_bytes = 70,
                               .reclaimable_slab_bytes = 15,
                               .socket_bytes = 5,
                               .kernel_stack_bytes = 10,
                               .page_table_bytes = 20,
                               .unreclaimable_bytes = 685,
                               .working_set_bytes = 800});
  // The kernel's two counts can be a little apart.
  CHECK(tree.parts(610).other_processes_bytes == 0);
  CHECK(tree.parts(610).process_bytes == 600);
  // The statistics lag behind the charge.
  tree.put("sys/fs/cgroup/memory.current", "1040\n");
  CHECK(tree.parts(630).process_bytes == 630);
  CHECK(tree.parts(700).process_bytes == 640);

  tree.put("sys/fs/cgroup/memory.stat", statistics);
  CHECK(tree.parts().kernel_bytes == 60);
  tree.put("sys/fs/cgroup/memory.max", "max\n");
  CHECK_FALSE(tree.parts().limit_bytes);
  CHECK_FALSE(tree.cgroup().is_limited());
}

TEST_CASE("cgroup: v2's memory.high, events, swap and processes") {
  const Tree tree("0::/pod/app\n", kV2Mount);
  const std::string pod = "sys/fs/cgroup/pod/";
  for (const std::string& group : {pod, pod + "app/"}) {
    tree.put(group + "memory.max", "max\n");
    tree.put(group + "memory.current", "1000\n");
    tree.put(group + "memory.stat", "anon 600\nswapcached 24\n");
  }
  tree.put(pod + "memory.high", "1500\n");
  tree.put(pod + "memory.events", "low 0\nhigh 7\nmax 0\noom 3\noom_kill 2\n");
  tree.put(pod + "memory.swap.current", "1024\n");
  Cgroup parts = tree.parts();
  tree.cgroup().add_events(parts);
  CHECK(tree.cgroup().is_limited());
  CHECK(parts.high_bytes == 1500);
  CHECK(parts.times_throttled == 7);
  CHECK(parts.oom_kills == 2);
  CHECK_FALSE(parts.limit_bytes);
  CHECK_FALSE(parts.swap_bytes);

  tree.put("proc/meminfo", "SwapTotal:   10 kB\nSwapFree:    4 kB\n");
  CHECK(tree.parts().swap_bytes == 1000);
  CHECK(tree.parts().swap_left_bytes == 4096 + 24);
  tree.put(pod + "memory.swap.max", "2048\n");
  CHECK(tree.parts().swap_left_bytes == 1024 + 24);
  tree.put(pod + "memory.max", "1500\n");
  CHECK_FALSE(tree.parts().high_bytes);

  tree.put(pod + "app/cgroup.procs", "7\n0\n");
  tree.put(pod + "app/child/cgroup.procs", "9\n");
  CHECK(tree.cgroup().list_processes(9) == std::vector<std::int64_t>{7, 0, 9});
  CHECK(tree.cgroup().list_processes(1).size() == 1);
}

TEST_CASE("cgroup: the tightest limit above the process counts, with its charge") {
  const Tree tree("0::/pods/pod:1/app/leaf\n", kV2Mount);
  const auto put_group = [&](const std::string& group, const char* limit, const char* charge) {
    tree.put("sys/fs/cgroup/" + group + "/memory.max", limit);
    tree.put("sys/fs/cgroup/" + group + "/memory.current", charge);
    tree.put("sys/fs/cgroup/" + group + "/memory.stat", "anon 0\n");
  };
  put_group("pods", "max", "3");
  put_group("pods/pod:1", "max", "2");
  put_group("pods/pod:1/app", "max", "1");
  CHECK(tree.cgroup().read_charge_bytes() == 1);
  put_group("pods", "9000", "3");
  put_group("pods/pod:1", "5000", "2");
  CHECK(tree.parts().limit_bytes == 5000);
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
  CHECK(split_of(tree.parts()) == std::vector<Bytes>{450, 150, 300, 30, -1});
  CHECK_FALSE(tree.parts().limit_bytes);

  tree.put("my groups/memory.kmem.usage_in_bytes", "70\n");
  tree.put("my groups/memory.stat", statistics + "hierarchical_memory_limit 3000\n");
  CHECK(tree.parts() == Cgroup{.version = 1,
                               .limit_bytes = 3000,
                               .charge_bytes = 1000,
                               .process_bytes = 450,
                               .other_processes_bytes = 150,
                               .page_cache_bytes = 300,
                               .shared_memory_bytes = 30,
                               .kernel_bytes = 70,
                               .unreclaimable_bytes = 700,
                               .working_set_bytes = 800});
  tree.put("my groups/memory.limit_in_bytes", "2000\n");
  CHECK(tree.parts().limit_bytes == 2000);

  tree.put("proc/meminfo", "SwapTotal:   10 kB\nSwapFree:    4 kB\n");
  tree.put("my groups/memory.stat", statistics + "total_swap 100\nhierarchical_memsw_limit 2500\n");
  CHECK(tree.parts().swap_bytes == 100);
  CHECK(tree.parts().swap_left_bytes == 400);
  tree.put("my groups/memory.swappiness", "0\n");
  CHECK(tree.parts().swap_left_bytes == 0);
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
