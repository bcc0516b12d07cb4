// _dl_find_object, for glibc before 2.35.
#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <span>

#include "shim/libc/loader_list.hpp"
#include "shim/os/system.hpp"

extern "C" {
[[gnu::weak, gnu::visibility("default")]] int __real__dl_find_object(void* address, dl_find_object* result);
[[gnu::visibility("hidden")]] extern const Elf64_Ehdr __ehdr_start;
}

namespace memstat::os {
namespace {

using namespace loader_list;

// The start of a link_map, with the fields that are not public.
using Record = std::array<Address, 128>;

// Indexes of words: l_phdr, with l_phnum two after it, and l_map_start, with l_map_end next.
struct Layout {
  std::uint16_t segments = 0;
  std::uint16_t start = 0;
};

// The offsets differ between versions, so they are found by looking for our own values in our own record.
Layout find_layout(Record& own) {
  // Both the library and the command are position-independent, and so linked at 0.
  const Address start = address_of(&__ehdr_start);
  if (find_record(_r_debug, own, [&](const Record& each) { return each[kBias] == start; }) == 0) return {};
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

bool holds(const Record& record, Layout layout, Address address) {
  if (address < record[layout.start] || address >= record[layout.start + 1]) return false;
  // The kernel maps the program and the loader, and leaves the gaps between their segments free for others.
  if (record[kPrevious] != 0 && record[kBias] != _r_debug.r_ldbase) return true;
  return is_in_a_segment(record[kBias], record[layout.segments],
                         static_cast<Elf64_Half>(record[layout.segments + 2]), address);
}

// Apart, so that its record takes no stack where glibc has the function.
[[gnu::noinline]] int find_in_list(Address address, dl_find_object& result) {
  alignas(std::uint32_t) static constinit std::atomic<Layout> known{Layout{}};
  Record record;
  Layout layout = known;
  if (layout.start == 0) known = layout = find_layout(record);
  if (layout.start == 0) return -1;
  const Address link =
      find_record(_r_debug, record, [&](const Record& each) { return holds(each, layout, address); });
  if (link == 0) return -1;
  result.dlfo_flags = 0;
  result.dlfo_map_start = reinterpret_cast<void*>(record[layout.start]);
  result.dlfo_map_end = reinterpret_cast<void*>(record[layout.start + 1]);
  result.dlfo_link_map = reinterpret_cast<link_map*>(link);
  result.dlfo_eh_frame = reinterpret_cast<void*>(frame_header_of(
      record[kBias], record[layout.segments], static_cast<Elf64_Half>(record[layout.segments + 2])));
  return 0;
}

}  // namespace

extern "C" int __wrap__dl_find_object(void* address, dl_find_object* result) {
  if (__real__dl_find_object != nullptr) return __real__dl_find_object(address, result);
  return find_in_list(address_of(address), *result);
}

}  // namespace memstat::os
