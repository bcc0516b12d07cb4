// The order of the search is the order of trust: a block goes to the best kind of root that leads to it.
#include "shim/holders/holders.hpp"

#include <algorithm>
#include <optional>

#include "shim/holders/graph.hpp"
#include "shim/holders/rows.hpp"
#include "shim/hotspot/heap/walk.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::holders {
namespace {

namespace heap = hotspot::heap;

constexpr char kOutOfTime[] = "it was stopped by MEMSTAT_HOLDERS_BUDGET, or by the process's end";
constexpr int kMostRounds = 40;
constexpr int kQuietRoundsIfCheap = 6;
constexpr std::size_t kFewBlocks = 16;
constexpr Nanoseconds kCheapRoundNs = 20 * kMillisecondNs;

class Search {
 public:
  Search(Source& source, Nanoseconds budget_ns, Address live_stack)
      : source_(source),
        live_stack_(live_stack),
        deadline_(budget_ns),
        heap_deadline_(budget_ns / 4 * 3),
        table_(source) {}

  void run(Snapshot& snapshot, HolderSearch& figures);

 private:
  void search_java_heap(Snapshot& snapshot, HolderSearch& figures);
  std::optional<NativeRoots> find_roots();
  void search_stacks();
  void search_libraries(const NativeRoots& roots, bool jvm);
  void search_doubtful_memory(const NativeRoots& roots);
  void search_new_allocations();
  std::size_t look_for_unclaimed();
  bool search_again();
  void confirm_lost();

  Source& source_;
  Address live_stack_;
  os::Deadline deadline_;
  // Earlier, since what the objects point to is mostly small handles, whose pointers must still be followed.
  os::Deadline heap_deadline_;
  BlockTable table_;
  Graph graph_{table_, deadline_};
  std::optional<heap::Safepoint> safepoint_;
  std::optional<NativeRoots> roots_;
  // Why nothing may be called lost.
  std::string problem_;
};

// The blocks are listed at the safepoint, and the stacks searched, so that they and the objects are of one
// moment: an address can move between the two at any other.
void Search::search_java_heap(Snapshot& snapshot, HolderSearch& figures) {
  const std::optional<heap::Objects> objects = heap::Objects::find(problem_);
  if (!objects) return table_.fill(source_);
  const auto job = [&](const heap::Roots& roots) {
    table_.fill(source_);
    heap::Findings findings = heap::walk(*objects, roots, graph_, heap_deadline_);
    graph_.describe_java_holders(std::move(findings.holders));
    snapshot.buffer_pools = std::move(findings.pools);
    figures.java_objects = findings.objects;
    problem_ = heap_deadline_.was_missed() ? kOutOfTime : findings.problem;
    search_stacks();
  };
  if (const char* problem = safepoint_.emplace(job, deadline_).problem()) {
    problem_ = problem;
    table_.fill(source_);
    graph_.describe_java_holders({});
  }
}

void Search::search_stacks() {
  roots_ = find_roots();
  if (!roots_ || !problem_.empty()) return;
  for (const NativeRoot& root : roots_->stacks) {
    graph_.scan_for_later(root);
  }
}

std::optional<NativeRoots> Search::find_roots() {
  std::optional<NativeRoots> roots = find_native_roots(table_, source_, live_stack_);
  if (!roots) problem_ = os::describe_failed_read(std::string(os::kOwnProc) + "/maps");
  return roots;
}

void Search::search_libraries(const NativeRoots& roots, bool jvm) {
  for (const NativeRoot& root : roots.libraries) {
    if ((root.name == kJvmLibrary) == jvm) graph_.scan(root);
  }
  graph_.spread();
}

std::size_t Search::look_for_unclaimed() {
  table_.look_for(&Block::is_unclaimed);
  return std::ranges::count_if(table_.blocks(), &Block::is_unclaimed);
}

// A pointer here may be a leftover, but a block that has one is not surely lost.
void Search::search_doubtful_memory(const NativeRoots& roots) {
  const Address arguments = os::address_of(roots.arguments.data());
  graph_.scan(
      {arguments, roots.arguments.size() * sizeof(Address), RootKind::native_memory, "a system call"});
  for (const NativeRoot& root : roots.others) {
    graph_.scan(root);
  }
  NativeRoot in_jvm{0, 0, RootKind::native_memory, kJvmLibrary};
  for (const Block& block : table_.blocks()) {
    if (block.origin != Origin::jvm || block.backing == Backing::file) continue;
    in_jvm.start = block.start;
    in_jvm.bytes = block.bytes;
    graph_.scan(in_jvm);
  }
  graph_.spread();
  // An allocator of the host's own can keep its mappings in a form that is no pointer.
  for (const Block& block : table_.blocks()) {
    if (block.is_unclaimed() && block.backing == Backing::anonymous)
      graph_.scan({block.start, block.bytes, RootKind::native_memory, kAnonymousMemory});
  }
  graph_.spread();
}

// Also finds which blocks have gone.
void Search::search_new_allocations() {
  std::vector<bool> is_live(table_.blocks().size());
  NativeRoot root{0, 0, RootKind::native_memory, "a newer block"};
  source_.for_each([&](const Allocation& each) {
    const Block* known = table_.search(each.start);
    if (known != nullptr && known->start == each.start && known->bytes == each.bytes &&
        known->category == each.category) {
      is_live[known - table_.blocks().data()] = true;
    } else if (each.backing != Backing::file) {
      root.start = each.start;
      root.bytes = each.bytes;
      graph_.scan(root);
    }
  });
  for (std::size_t index = 0; index < is_live.size(); ++index) {
    if (!is_live[index]) table_.blocks()[index].is_gone = true;
  }
}

// False where it could not be done.
bool Search::search_again() {
  let_threads_run(deadline_);
  graph_.spread_again();
  const std::optional<NativeRoots> roots = find_roots();
  if (!roots) return false;
  for (const std::vector<NativeRoot>* list : {&roots->libraries, &roots->stacks}) {
    std::ranges::for_each(*list, [&](const NativeRoot& root) { graph_.scan(root); });
  }
  search_new_allocations();
  search_doubtful_memory(*roots);
  graph_.claim_changed_blocks();
  return true;
}

// Blocks that may be HotSpot's go by their size: a busy JVM always has some small ones on the move.
struct Unclaimed {
  std::size_t host_blocks = 0;
  std::size_t unknown_bytes = 0;

  bool is_about(const Unclaimed& before) const {
    constexpr std::size_t kRestlessBytes = 128 << 10;
    return (before.host_blocks - host_blocks) * 100 <= host_blocks &&
           before.unknown_bytes - unknown_bytes <= std::max(unknown_bytes / 100, kRestlessBytes);
  }
};

Unclaimed sum_unclaimed(BlockTable& table) {
  Unclaimed sum;
  for (const Block& block : table.blocks()) {
    if (!block.is_unclaimed()) continue;
    block.origin == Origin::unknown ? sum.unknown_bytes += block.bytes : ++sum.host_blocks;
  }
  return sum;
}

// Threads ran meanwhile, and a pointer can have moved from a place that was not yet searched to one that was.
// A lost block stays lost, so the search is repeated until a round is quiet: it finds hardly any more. It
// cannot wait for none, since a program that loses many blocks keeps leaving their addresses in reused
// memory. One quiet round can be luck where pointers are seen to move, or few blocks are left to show it, so
// then there are more if they are cheap.
void Search::confirm_lost() {
  std::size_t unclaimed = look_for_unclaimed();
  graph_.remember_unclaimed_blocks();
  int quiet_rounds_needed = 1;
  const bool are_few = unclaimed <= kFewBlocks;
  for (int round = 0; unclaimed != 0 && quiet_rounds_needed != 0 && !deadline_.was_missed(); ++round) {
    if (round == kMostRounds) {
      problem_ = "pointers moved faster than they could be followed";
      return;
    }
    const Unclaimed before = sum_unclaimed(table_);
    const Nanoseconds start_ns = os::clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!search_again()) return;
    const bool is_cheap = os::clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns < kCheapRoundNs;
    unclaimed = look_for_unclaimed();
    if (round == 0 && are_few && is_cheap) quiet_rounds_needed = kQuietRoundsIfCheap;
    const bool is_quiet = sum_unclaimed(table_).is_about(before);
    quiet_rounds_needed = is_quiet ? quiet_rounds_needed - 1 : is_cheap ? kQuietRoundsIfCheap : 1;
  }
}

void Search::run(Snapshot& snapshot, HolderSearch& figures) {
  if (hotspot::libjvm() != nullptr) {
    search_java_heap(snapshot, figures);
  } else {
    table_.fill(source_);
    search_stacks();
  }
  if (!roots_) roots_ = find_roots();
  graph_.spread();
  if (roots_) search_libraries(*roots_, false);
  if (safepoint_) figures.pause_ns = safepoint_->resume();

  // Where the Java heap was not searched, a stale pointer would take the credit for what an object holds.
  if (roots_ && problem_.empty()) {
    look_for_unclaimed();
    search_libraries(*roots_, true);
    graph_.claim_noted();
    graph_.spread();
    if (look_for_unclaimed() != 0) search_doubtful_memory(*roots_);
    confirm_lost();
  }
  if (graph_.has_skipped_swap()) problem_ = "memory that is swapped out was not searched";
  if (deadline_.was_missed() && problem_.empty()) problem_ = kOutOfTime;
  figures.partial = !problem_.empty();
  if (figures.partial) snapshot.notes.push_back({feature::kHolders, "partial: " + problem_});
  snapshot.holders = sum_rows(table_, graph_.holders(), source_, figures);
}

}  // namespace

void add_holders(Snapshot& snapshot, Source& source, Nanoseconds budget_ns, Address live_stack) {
  const Nanoseconds start_ns = os::clock_ns();
  HolderSearch& figures = snapshot.holder_search.emplace();
  const auto give_up = [&](const char* reason) {
    figures.partial = true;
    snapshot.notes.push_back({feature::kHolders, std::string("partial: ") + reason});
  };
  if (!os::read_memory<Nanoseconds>(os::address_of(&start_ns)))
    return give_up("the kernel does not let the process read its own memory with process_vm_readv");
  try {
    Search(source, budget_ns, live_stack).run(snapshot, figures);
  } catch (const std::bad_alloc&) {
    give_up("memstat had no memory for the search");
  }
  figures.duration_ns = os::clock_ns() - start_ns;
}

}  // namespace memstat::holders
