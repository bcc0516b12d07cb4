// The allocator's optional entry points: C23's sized frees, and jemalloc's own. memstat's code calls none.
#include "shim/hooks/allocator.hpp"

namespace memstat::hooks {
namespace {

// The record goes first: once the block is free, another thread can be given its address.
template <typename Function, typename... Rest>
void release_by(const Next<Function>& next, void* block, Rest... rest) {
  track::remove_block(block);
  next(block, rest...);
}

}  // namespace

MEMSTAT_EXPORT void memstat_free_sized(void* block, size_t bytes) {
  release_by(next::free_sized, block, bytes);
}

MEMSTAT_EXPORT void memstat_free_aligned_sized(void* block, size_t alignment, size_t bytes) {
  release_by(next::free_aligned_sized, block, alignment, bytes);
}

MEMSTAT_EXPORT void memstat_dallocx(void* block, int flags) {
  release_by(next::dallocx, block, flags);
}

MEMSTAT_EXPORT void memstat_sdallocx(void* block, size_t bytes, int flags) {
  release_by(next::sdallocx, block, bytes, flags);
}

MEMSTAT_EXPORT void* memstat_mallocx(size_t bytes, int flags) {
  return record(next::mallocx(bytes, flags), bytes, MEMSTAT_CALLER());
}

MEMSTAT_EXPORT void* memstat_rallocx(void* block, size_t bytes, int flags) {
  const track::Block old = track::remove_block(block);
  void* moved = next::rallocx(block, bytes, flags);
  if (moved == nullptr && old.account != 0) track::add_block(block, old);
  return record(moved, bytes, MEMSTAT_CALLER());
}

// It resizes in place, as far as it can, and gives the size that the block then has.
MEMSTAT_EXPORT size_t memstat_xallocx(void* block, size_t bytes, size_t extra_bytes, int flags) {
  const size_t usable_bytes = next::xallocx(block, bytes, extra_bytes, flags);
  if (usable_bytes < bytes) return usable_bytes;
  if (const track::Block old = track::remove_block(block); old.account != 0) {
    track::add_block(block, {old.account, bytes + std::min(extra_bytes, usable_bytes - bytes)});
  }
  return usable_bytes;
}

}  // namespace memstat::hooks
