#include "shim/past/mappings.hpp"

#include <array>
#include <limits>
#include <set>
#include <utility>

#include "report/agent_request.hpp"
#include "shim/hotspot/earlier_memory.hpp"
#include "shim/hotspot/reservations.hpp"
#include "shim/hotspot/threads.hpp"
#include "shim/libc/thread_list.hpp"
#include "shim/os/system.hpp"
#include "shim/past/sites.hpp"
#include "shim/past/unclaimed.hpp"
#include "shim/proc/folders.hpp"
#include "shim/proc/proc.hpp"
#include "shim/snapshot/free_space.hpp"

namespace memstat::past {
namespace {

using Part = Unclaimed::Part;

bool adopt_threads(Unclaimed& unclaimed) {
  std::set<pid_t> known;
  track::for_each_thread([&](const track::ThreadRecord& thread) { known.insert(thread.id); });
  const std::vector<os::ThreadStack> threads = os::list_thread_stacks();
  for (const auto& [id, stack] : threads) {
    const std::optional<std::string> name = os::read_file("/proc/self/task/" + std::to_string(id) + "/comm");
    if (!name || known.contains(id)) continue;
    std::size_t guard_bytes = 0;
    unclaimed.take(stack,
                   [&](const Part& part) { guard_bytes += part.accessible ? 0 : part.end - part.start; });
    track::adopt_thread(id, stack, guard_bytes,
                        hotspot::interpret_thread_name(std::string_view(*name).substr(0, name->rfind('\n'))));
  }
  return !threads.empty();
}

void adopt(Unclaimed& unclaimed, os::Span span, hotspot::FileLabel label) {
  const track::Owner owner{.site = site_of_mappings(track::category_named(label.category)),
                           .rule = label.rule};
  unclaimed.take({os::page_floor(span.start), os::page_ceiling(span.end)}, [&](const Part& part) {
    track::Mappings().map(part.start, part.end, owner, part.accessible);
  });
}

// -1 where the process has none for the file.
int descriptor_of(const std::string& path) {
  int found = -1;
  os::for_each_entry("/proc/self/fd", [&](std::string_view number, bool) {
    std::array<char, 256> target{};
    os::system_call(SYS_readlinkat, AT_FDCWD, ("/proc/self/fd/" + std::string(number)).c_str(), target.data(),
                    target.size() - 1);
    if (std::string_view(target.data()).starts_with(path))
      found = static_cast<int>(os::leading_number(number).value_or(-1));
    return found < 0;
  });
  return found;
}

void adopt_files(Unclaimed& unclaimed) {
  std::vector<Part> files;
  for (const auto& [end, part] : unclaimed.parts()) {
    if (part.is_file() && part.name != "/dev/zero") files.push_back(part);
  }
  bool has_heap_file = false;
  for (const Part& file : files) {
    const hotspot::FileLabel label = hotspot::label_of_file(file.name);
    adopt(unclaimed, {file.start, file.end}, label);
    if (label.rule != track::CommitRule::never || std::exchange(has_heap_file, true)) continue;
    const int descriptor = descriptor_of(file.name);
    track::Mappings mappings;
    hotspot::observe_fixed_mapping(mappings, file.start, descriptor);
  }
}

// The kernel merges neighbours, so this comes last, when all that has known bounds has been taken.
void adopt_metaspace(Unclaimed& unclaimed) {
  hotspot::for_each_metadata_address([&](os::Address address, const char* category) {
    const Part* committed = unclaimed.find(address);
    if (committed == nullptr || !committed->accessible) return;
    const Part* reserved = unclaimed.find(committed->end);
    const bool has_reserve = reserved != nullptr && !reserved->accessible && !reserved->is_file();
    adopt(unclaimed, {committed->start, has_reserve ? reserved->end : committed->end}, {category});
  });
}

}  // namespace

void adopt_threads_and_mappings(std::vector<Note>& notes) {
  std::optional<os::AllocatorBooks> books =
      track::allocator_library.empty() ? dump::read_allocator_books() : std::nullopt;
  Unclaimed unclaimed(books ? &*books : nullptr);
  if (!adopt_threads(unclaimed)) {
    notes.push_back(
        {agent::kFeature,
         "the C library's list of threads could not be read, so earlier threads are not counted"});
  }
  for (const hotspot::Reservation& reservation : hotspot::known_reservations()) {
    adopt(unclaimed, reservation.span, {reservation.category});
  }
  adopt_files(unclaimed);
  if (books) {
    os::ResidentPages pages;
    books->is_absent = [&](os::Address address) { return pages.is_absent(address); };
    std::vector<os::Span> chunks;
    unclaimed.for_each_mapped_chunk(*books, [&](os::Span chunk) {
      chunks.push_back({os::page_floor(chunk.start), chunk.end});
    });
    for (const os::Span chunk : chunks) {
      unclaimed.take(chunk);
    }
  }
  for (const os::Span table : hotspot::possible_collector_tables()) {
    if (unclaimed.has_all_of(table)) adopt(unclaimed, table, {category::kGc});
  }
  adopt_metaspace(unclaimed);
}

void forget_threads_and_mappings() {
  track::forget_adopted_threads(true);
  track::Mappings().ranges().erase(0, std::numeric_limits<os::Address>::max());
}

}  // namespace memstat::past
