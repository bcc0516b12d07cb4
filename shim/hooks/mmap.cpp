// The mmap family. glibc's own mappings, for thread stacks and large blocks, never pass through here.
#include <sys/mman.h>

#include <cerrno>
#include <cstdarg>

#include "shim/hooks/allocator.hpp"
#include "shim/hotspot/java/callers.hpp"
#include "shim/hotspot/reservations.hpp"
#include "shim/hotspot/shenandoah/regions.hpp"
#include "shim/track/mappings.hpp"
#include "shim/track/threads.hpp"

namespace memstat::hooks {
namespace {

MEMSTAT_NEXT(mmap, void*(void*, std::size_t, int, int, int, off_t));
MEMSTAT_NEXT(munmap, int(void*, std::size_t));
MEMSTAT_NEXT(mremap, void*(void*, std::size_t, std::size_t, int, ...));
MEMSTAT_NEXT(mprotect, int(void*, std::size_t, int));

// Empty for memstat's own calls.
std::optional<track::Mapper> mapper_at(os::Address caller) {
  if (os::inside_memstat) return std::nullopt;
  ensure_tracking();
  return real_allocator.library.contains(caller) ? track::Mapper::allocator : track::Mapper::host;
}

os::Address end_of(const void* start, std::size_t bytes) {
  return os::page_ceiling(os::address_of(start) + bytes);
}

// A thread's stack is already counted. HotSpot commits a guard zone in it, and gives that up at the thread's
// end.
bool note_stack_guard(os::Address start, os::Address end, bool accessible) {
  track::ThreadRecord* thread = track::this_thread.record;
  if (!track::this_thread.is_on_stack(start)) return false;
  if (thread != nullptr) thread->guard_bytes = accessible ? end - start : 0;
  return true;
}

void record_fixed_mapping(os::Address start, os::Address end, bool accessible, int descriptor,
                          const os::Caller& caller, hotspot::java::StackId java_stack) {
  hotspot::shenandoah::observe_fixed_mapping(start, end, accessible);
  track::Owner gap_owner;
  if (!track::Mappings().covers(start, end)) {
    if (note_stack_guard(start, end, accessible)) return;
    gap_owner = classify::owner_of_mapping(caller, descriptor >= 0);
  }
  gap_owner.java_stack = java_stack;
  track::Mappings mappings;
  hotspot::observe_fixed_mapping(mappings, start, descriptor);
  mappings.map_fixed(start, end, gap_owner, accessible);
}

void* map(void* address, std::size_t bytes, int protection, int flags, int descriptor, off_t offset,
          const os::Caller& caller) {
  void* start = next_mmap(address, bytes, protection, flags, descriptor, offset);
  const auto mapper = start == MAP_FAILED ? std::nullopt : mapper_at(caller.cursor.pc);
  if (!mapper) return start;
  const bool wants_java_stack = hotspot::java::names_callers && mapper != track::Mapper::allocator;
  const hotspot::java::StackId java_stack =
      wants_java_stack ? hotspot::java::stack_of_mapping(caller.cursor.pc) : 0;
  const os::OwnScope scope;
  const bool accessible = protection != PROT_NONE;
  if ((flags & MAP_ANONYMOUS) != 0) descriptor = -1;
  if (mapper == track::Mapper::allocator) {
    track::Mappings(*mapper).ranges().assign({os::address_of(start), end_of(start, bytes)});
  } else if ((flags & MAP_FIXED) != 0) {
    record_fixed_mapping(os::address_of(start), end_of(start, bytes), accessible, descriptor, caller,
                         java_stack);
  } else {
    track::Owner owner = classify::owner_of_mapping(caller, descriptor >= 0);
    owner.java_stack = java_stack;
    track::Mappings().map(os::address_of(start), end_of(start, bytes), owner, accessible);
  }
  return start;
}

// Makes the real call under the lock, whose scope would otherwise put the old errno back.
template <typename Call>
auto with_mappings(track::Mapper mapper, Call call) {
  int error = 0;
  const auto result = [&] {
    track::Mappings mappings(mapper);
    const auto outcome = call(mappings);
    error = errno;
    return outcome;
  }();
  errno = error;
  return result;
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
  const auto mapper = mapper_at(os::address_of(__builtin_return_address(0)));
  if (!mapper) return next_munmap(start, bytes);
  return with_mappings(*mapper, [&](track::Mappings& mappings) {
    const int result = next_munmap(start, bytes);
    if (result == 0) mappings.unmap(os::address_of(start), end_of(start, bytes));
    return result;
  });
}

MEMSTAT_EXPORT void* mremap(void* old_start, std::size_t old_bytes, std::size_t bytes, int flags,
                            ...) noexcept {
  va_list arguments;
  va_start(arguments, flags);
  void* wanted = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(arguments, void*) : nullptr;
  va_end(arguments);
  const auto remap = [&] { return next_mremap(old_start, old_bytes, bytes, flags, wanted); };
  const auto mapper = mapper_at(os::address_of(__builtin_return_address(0)));
  if (!mapper) return remap();
  return with_mappings(*mapper, [&](track::Mappings& mappings) {
    void* start = remap();
    if (start == MAP_FAILED) return start;
    mappings.remap(os::address_of(old_start), end_of(old_start, old_bytes), os::address_of(start),
                   end_of(start, bytes), (flags & MREMAP_DONTUNMAP) != 0);
    return start;
  });
}

MEMSTAT_EXPORT int mprotect(void* start, std::size_t bytes, int protection) noexcept {
  const int result = next_mprotect(start, bytes, protection);
  if (result == 0 && mapper_at(os::address_of(__builtin_return_address(0))) == track::Mapper::host) {
    track::Mappings().protect(os::address_of(start), end_of(start, bytes), protection != PROT_NONE);
  }
  return result;
}

}  // namespace memstat::hooks
