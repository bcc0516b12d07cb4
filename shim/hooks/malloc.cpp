// The malloc family.
#include <malloc.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "shim/hooks/allocator.hpp"
#include "shim/hooks/threads.hpp"
#include "shim/hotspot/java/callers.hpp"
#include "shim/hotspot/tags.hpp"
#include "shim/libc/allocator_books.hpp"
#include "shim/libc/libc.hpp"
#include "shim/os/private_heap.hpp"
#include "shim/track/mappings.hpp"

namespace memstat::hooks {
namespace {

void* fail_for_memory() {
  errno = ENOMEM;
  return nullptr;
}

// Our own code, or a part of libc that it called, made this block.
void* resize_own(void* block, std::size_t old_bytes, std::size_t bytes) {
  void* moved = allocate_own(bytes);
  if (moved == nullptr) return nullptr;
  if (block != nullptr) std::memcpy(moved, block, std::min(old_bytes, bytes));
  os::private_heap::release(block);
  return moved;
}

void* resize(void* block, std::size_t bytes, const os::Caller& caller) {
  // The record goes first: once the block has moved, another thread can be given its address.
  const track::Block old = track::block_map.take(os::address_of(block));
  if (old.account == 0) {
    const std::size_t own_bytes = block == nullptr ? 0 : os::private_heap::size_of(block);
    if (own_bytes != 0 || (block == nullptr && os::inside_memstat))
      return resize_own(block, own_bytes, bytes);
  }
  void* moved = next::realloc(block, bytes);
  // Null for a size of 0 means that the block was freed; for any other, that it is still there.
  if (old.account != 0) track::count_free(old.account, old.bytes);
  if (old.account != 0 && moved == nullptr && bytes != 0) track::add_block(block, old);
  if (moved == nullptr || os::inside_memstat) return moved;
  return record_by_walking(moved, bytes, caller, old.account);
}

[[gnu::always_inline]] inline void* record_walked(void* block, std::size_t bytes, track::AccountId account) {
  if (hotspot::java::names_callers) [[unlikely]] {
    account = hotspot::java::with_java_stack(account, bytes);
  }
  // A branch, so that the counters need not wait for this load.
  if (const std::size_t overhead_bytes = track::ledger.accounts[account].key.overhead_bytes) [[unlikely]] {
    bytes -= std::min(bytes, overhead_bytes);
  }
  track::add_block(block, {account, bytes});
  return block;
}

// A walk is a chain of loads that wait for each other. Begun first, it overlaps with the real call.
[[gnu::noinline]] void* malloc_by_walking(std::size_t bytes, const classify::Step* first,
                                          const os::Caller& caller) {
  const track::AccountId account = classify::known_account(first, caller);
  void* block = real_allocator.malloc(bytes);
  if (block == nullptr || account == 0) [[unlikely]] {
    return record(block, bytes, caller);
  }
  return record_walked(block, bytes, account);
}

[[gnu::noinline, gnu::cold]] void* malloc_inside_memstat(std::size_t bytes, const os::Caller& caller) {
  hotspot::answer_probe(caller, bytes);
  return allocate_own(bytes);
}

}  // namespace

constinit RealAllocator real_allocator{[](std::size_t bytes) { return next::malloc(bytes); },
                                       [](void* block) { next::free(block); }};

void find_real_allocator() {
  real_allocator.malloc = next::malloc.get();
  real_allocator.free = next::free.get();
  if (mode == Mode::sanitized) return;
  const auto library = os::locate_module(reinterpret_cast<os::Address>(real_allocator.malloc));
  if (os::this_libc.smallest_chunk_bytes < os::kSmallestChunkBytes) track::block_map.expect_tiny_blocks();
  if (!library || library->contains(os::address_in_libc())) return;
  real_allocator.library = *library;
  track::allocator_library = library->file_name();
  track::block_map.expect_tiny_blocks();
}

void* record_by_walking(void* block, std::size_t bytes, const os::Caller& caller, track::AccountId resized) {
  // No step is ever learnt then, so each block comes this way.
  const Mode now = mode.load(std::memory_order_relaxed);
  if (now >= Mode::loaded) return block;
  // Until a thread is known it is in the first pool, which then has no steps either.
  if (now == Mode::attached && !track::this_thread.is_known) introduce_this_thread();
  return record_walked(block, bytes, classify::account_by_walking(caller, resized));
}

void* allocate_own(std::size_t bytes, std::size_t alignment) {
  void* block = os::private_heap::allocate(bytes, alignment);
  if (block == nullptr) return fail_for_memory();
  track::clear_stale_block(block);
  return block;
}

void* allocate_aligned(std::size_t alignment, std::size_t bytes, const os::Caller& caller) {
  if (os::inside_memstat) return allocate_own(bytes, alignment);
  return record(next::memalign(alignment, bytes), bytes, caller);
}

void release_unrecorded(void* block) {
  if (block != nullptr && !os::private_heap::release(block)) real_allocator.free(block);
}

// HotSpot's tag is in one of the caller's registers, so these two are entered through stubs that save them.
extern "C" [[gnu::used]] void* memstat_malloc(std::size_t bytes, std::size_t, const os::Caller& caller) {
  if (os::inside_memstat) [[unlikely]] {
    return malloc_inside_memstat(bytes, caller);
  }
  const classify::Step* first = classify::first_step(caller);
  const track::AccountId account = classify::direct_account(first);
  if (account == 0) return malloc_by_walking(bytes, first, caller);
  void* block = real_allocator.malloc(bytes);
  if (block != nullptr) [[likely]] {
    track::add_block(block, {account, bytes});
  }
  return block;
}

extern "C" [[gnu::used]] void* memstat_realloc(void* block, std::size_t bytes, const os::Caller& caller) {
  if (os::inside_memstat) hotspot::answer_probe(caller, bytes);
  return resize(block, bytes, caller);
}

MEMSTAT_REGISTER_SAVING_ENTRY(malloc, memstat_malloc);
MEMSTAT_REGISTER_SAVING_ENTRY(realloc, memstat_realloc);

MEMSTAT_EXPORT void free(void* block) noexcept {
  release(block);
}

MEMSTAT_EXPORT void* calloc(std::size_t count, std::size_t size) noexcept {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) return fail_for_memory();
  if (!os::inside_memstat) return record(next::calloc(count, size), bytes, MEMSTAT_CALLER());
  void* block = allocate_own(bytes);
  return block == nullptr ? nullptr : std::memset(block, 0, bytes);
}

MEMSTAT_EXPORT void* reallocarray(void* block, std::size_t count, std::size_t size) noexcept {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) return fail_for_memory();
  return resize(block, bytes, MEMSTAT_CALLER());
}

MEMSTAT_EXPORT int posix_memalign(void** result, std::size_t alignment, std::size_t bytes) noexcept {
  if (os::inside_memstat) return (*result = allocate_own(bytes, alignment)) == nullptr ? ENOMEM : 0;
  const int error = next::posix_memalign(result, alignment, bytes);
  if (error == 0) record(*result, bytes, MEMSTAT_CALLER());
  return error;
}

MEMSTAT_EXPORT void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  if (os::inside_memstat) return allocate_own(bytes, alignment);
  return record(next::aligned_alloc(alignment, bytes), bytes, MEMSTAT_CALLER());
}

MEMSTAT_EXPORT void* memalign(std::size_t alignment, std::size_t bytes) noexcept {
  return allocate_aligned(alignment, bytes, MEMSTAT_CALLER());
}

MEMSTAT_EXPORT void* valloc(std::size_t bytes) noexcept {
  if (os::inside_memstat) return allocate_own(bytes, os::page_bytes());
  return record(next::valloc(bytes), bytes, MEMSTAT_CALLER());
}

// Not forwarded: jemalloc has no pvalloc, and could not free a block from glibc's.
MEMSTAT_EXPORT void* pvalloc(std::size_t bytes) noexcept {
  if (os::page_ceiling(bytes) < bytes) return fail_for_memory();
  return allocate_aligned(os::page_bytes(), os::page_ceiling(bytes), MEMSTAT_CALLER());
}

}  // namespace memstat::hooks
