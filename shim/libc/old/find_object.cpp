// _dl_find_object, for glibc before 2.35. dl_iterate_phdr will not do: the loader calls free while it holds
// that lock, and a forked child can inherit it held. So the loader's list is read without the lock.
#include <dlfcn.h>
#include <link.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <span>

#include "shim/os/system.hpp"

extern "C" {
[[gnu::weak, gnu::visibility("default")]] int __real__dl_find_object(void* address, dl_find_object* result);
[[gnu::visibility("hidden")]] extern const Elf64_Ehdr __ehdr_start;
}

namespace memstat::os {
namespace {

// The start of a link_map, with the fields that are not public.
using Record = std::array<Address, 128>;
constexpr std::size_t kBias = offsetof(link_map, l_addr) / sizeof(Address);
constexpr std::size_t kNext = offsetof(link_map, l_next) / sizeof(Address);
constexpr std::size_t kPrevious = offsetof(link_map, l_prev) / sizeof(Address);

// Indexes of words: l_phdr, with l_phnum two after it, and l_map_start, with l_map_end next.
struct Layout {
  std::uint16_t segments = 0;
  std::uint16_t start = 0;
};

// Another thread's dlclose can free what is read, so the kernel does the reading unless it refuses to.
template <typename T>
bool read_safely(Address address, T& value) {
  const iovec local{&value, sizeof value};
  const iovec remote{reinterpret_cast<void*>(address), sizeof value};
  const long result = system_call(SYS_process_vm_readv, system_call(SYS_gettid), &local, 1, &remote, 1, 0);
  if (result >= 0 || result == -EFAULT) return result == sizeof value;
  value = load<T>(address);
  return true;
}

enum class Walk { found, absent, disturbed };

// Stops at the first record that is accepted.
template <typename Accept>
Walk walk_once(Address& link, Record& record, Accept accept) {
  // The libraries up to the loader came with the program, and never go.
  bool is_lasting = true;
  Address previous = 0;
  for (link = address_of(_r_debug.r_map);; previous = link, link = record[kNext]) {
    if (is_lasting) {
      record = load<Record>(link);
    } else if (!read_safely(link, record) || record[kPrevious] != previous) {
      return Walk::disturbed;
    }
    is_lasting = is_lasting && (previous == 0 || record[kBias] != _r_debug.r_ldbase);
    const bool is_accepted = accept(record);
    if (!is_accepted && record[kNext] != 0) continue;
    // A record that has been freed can look like the one we want, or like the last.
    Address still = link;
    if (!is_lasting && (!read_safely(previous + kNext * sizeof(Address), still) || still != link))
      return Walk::disturbed;
    return is_accepted ? Walk::found : Walk::absent;
  }
}

// Gives the record's address, or 0.
template <typename Accept>
Address find_record(Record& record, Accept accept) {
  Address link = 0;
  Walk outcome = Walk::disturbed;
  for (int attempt = 0; attempt < 100 && outcome == Walk::disturbed; ++attempt) {
    outcome = walk_once(link, record, accept);
  }
  return outcome == Walk::found ? link : 0;
}

// The offsets differ between versions, so they are found by looking for our own values in our own record.
Layout find_layout(Record& own) {
  // Both the library and the command are position-independent, and so linked at 0.
  const Address start = address_of(&__ehdr_start);
  if (find_record(own, [&](const Record& each) { return each[kBias] == start; }) == 0) return {};
  const Address segments = start + __ehdr_start.e_phoff;
  Address end = 0;
  for (const Elf64_Phdr& segment :
       std::span(reinterpret_cast<const Elf64_Phdr*>(segments), __ehdr_start.e_phnum)) {
    if (segment.p_type == PT_LOAD) end = start + segment.p_vaddr + segment.p_memsz;
  }
  Layout layout;
  for (std::size_t index = 0; index + 2 < own.size(); ++index) {
    if (own[index] == segments && static_cast<Elf64_Half>(own[index + 2]) == __ehdr_start.e_phnum)
      layout.segments = static_cast<std::uint16_t>(index);
    if (own[index] == start && own[index + 1] == end) layout.start = static_cast<std::uint16_t>(index);
  }
  return layout.segments != 0 ? layout : Layout{};
}

Address frame_header_of(const Record& record, Layout layout) {
  // Linkers put it among the last.
  for (std::size_t index = static_cast<Elf64_Half>(record[layout.segments + 2]); index-- > 0;) {
    Elf64_Phdr segment{};
    if (!read_safely(record[layout.segments] + index * sizeof segment, segment)) break;
    if (segment.p_type == PT_GNU_EH_FRAME) return record[kBias] + segment.p_vaddr;
  }
  return 0;
}

bool holds(const Record& record, Layout layout, Address address) {
  if (address < record[layout.start] || address >= record[layout.start + 1]) return false;
  // The kernel maps the program and the loader, and leaves the gaps between their segments free for others.
  if (record[kPrevious] != 0 && record[kBias] != _r_debug.r_ldbase) return true;
  const std::span segments(reinterpret_cast<const Elf64_Phdr*>(record[layout.segments]),
                           static_cast<Elf64_Half>(record[layout.segments + 2]));
  return std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
    const Address start = record[kBias] + segment.p_vaddr;
    return segment.p_type == PT_LOAD && address >= page_floor(start) && address < start + segment.p_memsz;
  });
}

// Apart, so that its record takes no stack where glibc has the function.
[[gnu::noinline]] int find_in_list(Address address, dl_find_object& result) {
  alignas(std::uint32_t) static constinit std::atomic<Layout> known{Layout{}};
  Record record;
  Layout layout = known;
  if (layout.start == 0) known = layout = find_layout(record);
  if (layout.start == 0) return -1;
  const Address link = find_record(record, [&](const Record& each) { return holds(each, layout, address); });
  if (link == 0) return -1;
  result.dlfo_flags = 0;
  result.dlfo_map_start = reinterpret_cast<void*>(record[layout.start]);
  result.dlfo_map_end = reinterpret_cast<void*>(record[layout.start + 1]);
  result.dlfo_link_map = reinterpret_cast<link_map*>(link);
  result.dlfo_eh_frame = reinterpret_cast<void*>(frame_header_of(record, layout));
  return 0;
}

}  // namespace

extern "C" int __wrap__dl_find_object(void* address, dl_find_object* result) {
  if (__real__dl_find_object != nullptr) return __real__dl_find_object(address, result);
  return find_in_list(address_of(address), *result);
}

}  // namespace memstat::os
