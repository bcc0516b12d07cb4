// _dl_find_object, from struct dso of musl's ldso/dynlink.c.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <span>

#include "shim/libc/loader_list.hpp"

extern "C" {
extern r_debug* _dl_debug_addr;
[[gnu::visibility("hidden")]] extern const Elf64_Ehdr __ehdr_start;
}

namespace memstat::os {
namespace {

using namespace loader_list;

using Record = std::array<Address, 24>;
constexpr std::size_t kSegments = kPrevious + 1;
constexpr std::size_t kSegmentCount = kPrevious + 2;

// The index of `map`, which map_len follows. It is found by looking for our own values in our own record.
std::size_t find_layout(Record& own) {
  const Address start = address_of(&__ehdr_start);
  if (find_record(*_dl_debug_addr, own, [&](const Record& each) { return each[kBias] == start; }) == 0 ||
      own[kSegments] != start + __ehdr_start.e_phoff ||
      static_cast<Elf64_Half>(own[kSegmentCount]) != __ehdr_start.e_phnum) {
    return 0;
  }
  for (std::size_t index = kSegmentCount + 1; index + 1 < own.size(); ++index) {
    if (own[index] == start && own[index + 1] > address_of(&_DYNAMIC) - start) return index;
  }
  return 0;
}

bool is_vdso(const Record& record) {
  return record[kSegments] - getauxval(AT_SYSINFO_EHDR) < kSmallestPageBytes;
}

// The loader does not note the extent of the vDSO, and works out its own before it knows the size of Arm's
// pages.
bool has_noted_extent(const Record& record) {
  return record[kBias] != _dl_debug_addr->r_ldbase && !is_vdso(record);
}

bool holds(const Record& record, std::size_t layout, Address address) {
  if (record[kPrevious] != 0 && has_noted_extent(record))
    return address - record[layout] < record[layout + 1];
  // The kernel maps the others, and leaves the gaps between their segments free.
  return is_in_a_segment(record[kBias], record[kSegments], static_cast<Elf64_Half>(record[kSegmentCount]),
                         address);
}

// Unlike glibc, musl gives the program a name and the vDSO none.
link_map* as_in_glibc(Address link, const Record& record) {
  static constinit link_map program{.l_name = const_cast<char*>("")};
  static constinit link_map vdso{.l_name = const_cast<char*>("linux-vdso.so.1")};
  auto* theirs = reinterpret_cast<link_map*>(link);
  link_map* ours = record[kPrevious] == 0 ? &program : is_vdso(record) ? &vdso : nullptr;
  if (ours == nullptr) return theirs;
  // Whichever thread stores them, they are the same.
  __atomic_store_n(&ours->l_addr, theirs->l_addr, __ATOMIC_RELAXED);
  __atomic_store_n(&ours->l_ld, theirs->l_ld, __ATOMIC_RELAXED);
  return ours;
}

}  // namespace

extern "C" int _dl_find_object(void* pointer, dl_find_object* result) noexcept {
  static constinit std::atomic<std::size_t> known{0};
  Record record;
  std::size_t layout = known;
  if (layout == 0) known = layout = find_layout(record);
  if (layout == 0) return -1;
  const Address link = find_record(
      *_dl_debug_addr, record, [&](const Record& each) { return holds(each, layout, address_of(pointer)); });
  if (link == 0) return -1;
  const auto count = static_cast<Elf64_Half>(record[kSegmentCount]);
  // As in glibc, a module ends with its data. The loader's own figure is in whole pages.
  const Span extent{has_noted_extent(record) ? record[layout] : page_floor(record[kSegments]),
                    last_segment(PT_LOAD, record[kBias], record[kSegments], count).value_or(Span{}).end};
  if (address_of(pointer) >= extent.end) return -1;
  result->dlfo_flags = 0;
  result->dlfo_map_start = reinterpret_cast<void*>(extent.start);
  result->dlfo_map_end = reinterpret_cast<void*>(extent.end);
  result->dlfo_link_map = as_in_glibc(link, record);
  result->dlfo_eh_frame = reinterpret_cast<void*>(frame_header_of(record[kBias], record[kSegments], count));
  return 0;
}

}  // namespace memstat::os
