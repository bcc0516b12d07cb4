// The loader's list of modules, read without its lock. dl_iterate_phdr will not do: the loader can call free
// while it holds that lock, and a forked child can inherit it held. A record is an array with the first words
// of a link_map, which include some that are not public.
#pragma once

#include <link.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <span>

#include "shim/os/system.hpp"

namespace memstat::os::loader_list {

inline constexpr std::size_t kBias = offsetof(link_map, l_addr) / sizeof(Address);
inline constexpr std::size_t kNext = offsetof(link_map, l_next) / sizeof(Address);
inline constexpr std::size_t kPrevious = offsetof(link_map, l_prev) / sizeof(Address);

// Another thread's dlclose, or its dlopen that fails, can free what is read, so the kernel does the reading
// unless it refuses to.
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
template <typename Record, typename Accept>
Walk walk_once(const r_debug& loader, Address& link, Record& record, Accept accept) {
  // The libraries up to the loader came with the program, and never go.
  bool is_lasting = true;
  Address previous = 0;
  for (link = address_of(loader.r_map);; previous = link, link = record[kNext]) {
    if (is_lasting) {
      record = load<Record>(link);
    } else if (!read_safely(link, record) || record[kPrevious] != previous) {
      return Walk::disturbed;
    }
    is_lasting = is_lasting && (previous == 0 || record[kBias] != loader.r_ldbase);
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
template <typename Record, typename Accept>
Address find_record(const r_debug& loader, Record& record, Accept accept) {
  Address link = 0;
  Walk outcome = Walk::disturbed;
  for (int attempt = 0; attempt < 100 && outcome == Walk::disturbed; ++attempt) {
    outcome = walk_once(loader, link, record, accept);
  }
  return outcome == Walk::found ? link : 0;
}

// Only for a module that stays.
inline bool is_in_a_segment(Address bias, Address segments, std::size_t count, Address address) {
  return std::ranges::any_of(
      std::span(reinterpret_cast<const Elf64_Phdr*>(segments), count), [&](const Elf64_Phdr& segment) {
        const Address start = bias + segment.p_vaddr;
        return segment.p_type == PT_LOAD && address >= page_floor(start) && address < start + segment.p_memsz;
      });
}

// Empty where there is none, or the module has gone.
inline std::optional<Span> last_segment(Elf64_Word type, Address bias, Address segments, std::size_t count) {
  for (std::size_t index = count; index-- > 0;) {
    Elf64_Phdr segment{};
    if (!read_safely(segments + index * sizeof segment, segment)) break;
    if (segment.p_type == type) return Span{bias + segment.p_vaddr, bias + segment.p_vaddr + segment.p_memsz};
  }
  return std::nullopt;
}

// The address of .eh_frame_hdr, or 0.
inline Address frame_header_of(Address bias, Address segments, std::size_t count) {
  return last_segment(PT_GNU_EH_FRAME, bias, segments, count).value_or(Span{}).start;
}

}  // namespace memstat::os::loader_list
