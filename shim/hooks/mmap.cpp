// The calls that change the address space. glibc's own mappings, for thread stacks and large blocks, never
// pass through here.
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "shim/hooks/allocator.hpp"
#include "shim/hotspot/java/callers.hpp"
#include "shim/hotspot/reservations.hpp"
#include "shim/hotspot/shenandoah/regions.hpp"
#include "shim/hotspot/threads.hpp"
#include "shim/proc/locking.hpp"
#include "shim/track/mappings.hpp"

namespace memstat::hooks {
namespace {

// Empty for memstat's own calls.
std::optional<track::Mapper> mapper_at(os::Address caller) {
  if (only_forwards()) return std::nullopt;
  return real_allocator.library.contains(caller) ? track::Mapper::allocator : track::Mapper::host;
}

os::Address end_of(const void* start, std::size_t bytes) {
  return os::page_ceiling(os::address_of(start) + bytes);
}

void record_fixed_mapping(os::Address start, os::Address end, bool accessible, int descriptor,
                          const os::Caller& caller, hotspot::java::StackId java_stack) {
  hotspot::shenandoah::observe_fixed_mapping(start, end, accessible);
  track::Owner gap_owner;
  if (!track::Mappings().covers(start, end)) {
    if (hotspot::note_stack_guard(start, end, accessible)) return;
    gap_owner = classify::owner_of_mapping(caller, descriptor >= 0);
  }
  gap_owner.java_stack = java_stack;
  track::Mappings mappings;
  hotspot::observe_fixed_mapping(mappings, start, descriptor);
  mappings.map_fixed(start, end, gap_owner, accessible);
}

// `descriptor` is -1 for anonymous memory.
void record_mapping(os::Span span, bool accessible, bool is_fixed, int descriptor, const os::Caller& caller) {
  const auto mapper = mapper_at(caller.cursor.pc);
  if (!mapper) return;
  const bool wants_java_stack = hotspot::java::names_callers && mapper != track::Mapper::allocator;
  const hotspot::java::StackId java_stack =
      wants_java_stack ? hotspot::java::stack_of_mapping(caller.cursor.pc) : 0;
  const os::OwnScope scope;
  if (mapper == track::Mapper::allocator) {
    track::Mappings(*mapper).map(span.start, span.end, {}, false);
  } else if (is_fixed) {
    record_fixed_mapping(span.start, span.end, accessible, descriptor, caller, java_stack);
  } else {
    track::Owner owner = classify::owner_of_mapping(caller, descriptor >= 0);
    owner.java_stack = java_stack;
    track::Mappings().map(span.start, span.end, owner, accessible);
  }
}

void record_unmapping(os::Span span, track::Generation begun, os::Address caller) {
  if (const auto mapper = mapper_at(caller)) track::Mappings(*mapper).unmap(span.start, span.end, begun);
}

os::Span pages_of(const void* start, std::size_t bytes) {
  return {os::address_of(start), end_of(start, bytes)};
}

// Before glibc 2.26, libpthread maps its threads' stacks through us. They are counted as stacks.
bool is_thread_library(os::Address caller) {
  const std::optional<os::Placement> module = os::locate_module(caller);
  return module && module->file_name().starts_with("libpthread");
}

void* map(void* address, std::size_t bytes, int protection, int flags, int descriptor, off_t offset,
          const os::Caller& caller) {
  void* start = next::mmap(address, bytes, protection, flags, descriptor, offset);
  if (start == MAP_FAILED || ((flags & MAP_STACK) != 0 && is_thread_library(caller.cursor.pc))) return start;
  record_mapping(pages_of(start, bytes), protection != PROT_NONE, (flags & MAP_FIXED) != 0,
                 (flags & MAP_ANONYMOUS) != 0 ? -1 : descriptor, caller);
  return start;
}

}  // namespace

MEMSTAT_EXPORT void* mmap(void* address, std::size_t bytes, int protection, int flags, int descriptor,
                          off_t offset) noexcept {
  return map(address, bytes, protection, flags, descriptor, offset, MEMSTAT_CALLER());
}

MEMSTAT_EXPORT void* mmap64(void* address, std::size_t bytes, int protection, int flags, int descriptor,
                            off64_t offset) noexcept {
  return map(address, bytes, protection, flags, descriptor, offset, MEMSTAT_CALLER());
}

MEMSTAT_EXPORT int munmap(void* start, std::size_t bytes) noexcept {
  const track::Generation begun = track::present_generation();
  const int result = next::munmap(start, bytes);
  if (result == 0)
    record_unmapping(pages_of(start, bytes), begun, os::address_of(__builtin_return_address(0)));
  return result;
}

MEMSTAT_EXPORT void* mremap(void* old_start, std::size_t old_bytes, std::size_t bytes, int flags,
                            ...) noexcept {
  va_list arguments;
  va_start(arguments, flags);
  void* wanted = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(arguments, void*) : nullptr;
  va_end(arguments);
  const auto mapper = mapper_at(os::address_of(__builtin_return_address(0)));
  const track::Generation begun = track::present_generation();
  const auto old = mapper ? track::Mappings(*mapper).find(os::address_of(old_start)) : std::nullopt;
  void* start = next::mremap(old_start, old_bytes, bytes, flags, wanted);
  if (start == MAP_FAILED || !mapper) return start;
  track::Mappings(*mapper).remap(old, pages_of(old_start, (flags & MREMAP_DONTUNMAP) != 0 ? 0 : old_bytes),
                                 pages_of(start, bytes), begun);
  return start;
}

MEMSTAT_EXPORT int mprotect(void* start, std::size_t bytes, int protection) noexcept {
  const int result = next::mprotect(start, bytes, protection);
  if (result == 0 && mapper_at(os::address_of(__builtin_return_address(0))) == track::Mapper::host) {
    // musl accepts any address in the first page.
    track::Mappings().protect(os::page_floor(os::address_of(start)), end_of(start, bytes),
                              protection != PROT_NONE);
  }
  return result;
}

MEMSTAT_EXPORT void* sbrk(std::intptr_t change) noexcept {
  const track::Generation begun = track::present_generation();
  void* old_end = next::sbrk(change);
  if (old_end == MAP_FAILED) return old_end;
  const os::Address before = end_of(old_end, 0);
  const os::Address after = end_of(old_end, change);
  if (after > before) record_mapping({before, after}, true, false, -1, MEMSTAT_CALLER());
  if (after < before) record_unmapping({after, before}, begun, os::address_of(__builtin_return_address(0)));
  return old_end;
}

MEMSTAT_EXPORT void* shmat(int segment, const void* address, int flags) noexcept {
  void* start = next::shmat(segment, address, flags);
  shmid_ds status{};
  if (start != MAP_FAILED && os::system_call(SYS_shmctl, segment, IPC_STAT, &status) == 0) {
    record_mapping(pages_of(start, status.shm_segsz), true, false, -1, MEMSTAT_CALLER());
  }
  return start;
}

MEMSTAT_EXPORT int shmdt(const void* address) noexcept {
  if (only_forwards()) return next::shmdt(address);
  const track::Generation begun = track::present_generation();
  const os::Address start = os::address_of(address);
  const os::Address end = track::Mappings().end_of_mapping(start);
  const int result = next::shmdt(address);
  if (result == 0) track::Mappings().unmap(start, end, begun);
  return result;
}

MEMSTAT_EXPORT int mlockall(int flags) noexcept {
  return only_forwards() || !os::lock_all_but_our_own(flags) ? next::mlockall(flags) : 0;
}

}  // namespace memstat::hooks
