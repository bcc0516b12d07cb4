#include "shim/snapshot/free_space.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <limits>

#include "shim/elf/loaded_image.hpp"
#include "shim/libc/libc.hpp"
#include "shim/proc/proc.hpp"
#include "shim/runtime/own_thread.hpp"
#include "shim/track/block_map.hpp"
#include "shim/track/mappings.hpp"

namespace memstat::dump {
namespace {

int (*jemalloc_control)(const char*, void*, std::size_t*, void*, std::size_t) = nullptr;
int (*tcmalloc_property)(const char*, std::size_t*) = nullptr;
// Both have this, which gives a request's size class.
std::size_t (*rounded_size)(std::size_t, int) = nullptr;

template <typename Function>
void find(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
  const auto module = os::locate_module(reinterpret_cast<os::Address>(function));
  if (!module || module->file_name() != track::allocator_library) function = nullptr;
}

std::optional<Bytes> ask_bytes_in_use() {
  // These take the allocator's locks, which a thread that the signal interrupted may hold.
  if (rounded_size == nullptr || !OwnThread::is_current()) return std::nullopt;
  std::size_t bytes = 0;
  std::size_t size = sizeof bytes;
  std::uint64_t epoch = 1;
  const bool is_known =
      jemalloc_control != nullptr
          ? jemalloc_control("epoch", nullptr, nullptr, &epoch, sizeof epoch) == 0 &&
                jemalloc_control("stats.allocated", &bytes, &size, nullptr, 0) == 0
          : tcmalloc_property != nullptr && tcmalloc_property("generic.current_allocated_bytes", &bytes) != 0;
  return is_known ? std::optional(static_cast<Bytes>(bytes)) : std::nullopt;
}

}  // namespace

std::optional<os::AllocatorBooks> read_allocator_books() {
  const std::optional<os::Placement> libc = os::locate_module(os::address_in_libc());
  if (!libc) return std::nullopt;
  return os::AllocatorBooks::read(os::LoadedImage(*libc).data(), os::read_program_heap());
}

FreeChunks::FreeChunks(os::AllocatorBooks& books, os::ResidentPages& pages) : books_(books), pages_(pages) {
  books.is_absent = [&pages](os::Address address) { return pages.is_absent(address); };
}

void FreeChunks::look_before(os::Address address) {
  for (; heap_index_ < books_.heaps().size(); ++heap_index_) {
    const os::Span chunks = books_.heaps()[heap_index_].chunks;
    heap_end_ = chunks.end;
    if (address < chunks.start) return;
    // From the last counted chunk itself, whose header tells its true size.
    const os::Address start = last_.start >= chunks.start ? last_.start : chunks.start;
    books_.walk({start, std::min(address, chunks.end)}, [&](os::Span chunk, bool is_free) {
      if (is_free) add(chunk);
    });
    if (address < chunks.end) return;
  }
  heap_end_ = std::numeric_limits<os::Address>::max();
}

Bytes FreeChunks::finish() {
  look_before(std::numeric_limits<os::Address>::max());
  for (const os::Heap& heap : books_.heaps()) {
    if (heap.top.start < heap.top.end) add(heap.top);
  }
  // These are in no order, and each has a header on a page that was just read.
  books_.is_absent = [](os::Address) { return false; };
  books_.for_each_fast_chunk([&](os::Span chunk) { bytes_ += static_cast<Bytes>(chunk.end - chunk.start); });
  return bytes_;
}

std::vector<os::Span> find_unseen_chunks(std::optional<os::AllocatorBooks>& books) {
  std::vector<os::Span> unseen;
  if (!books || !os::this_libc.has_unseen_blocks) return unseen;
  os::Address from = 0;
  const auto look_before = [&](os::Address end) {
    books->walk({from, end}, [&](os::Span chunk, bool is_free) {
      if (!is_free) unseen.push_back(chunk);
    });
  };
  track::block_map.for_each([&](os::Address start, track::Block block) {
    const os::Span chunk = os::AllocatorBooks::chunk_of(start, block.bytes, books);
    if (chunk.start > from) look_before(chunk.start);
    from = std::max(from, chunk.end);
  });
  look_before(std::numeric_limits<os::Address>::max());
  return unseen;
}

UnseenBlocks::UnseenBlocks() : in_use_bytes_(ask_bytes_in_use()) {}

void UnseenBlocks::pass(std::size_t counted_bytes) {
  if (in_use_bytes_)
    counted_bytes_ += static_cast<Bytes>(rounded_size(std::max<std::size_t>(counted_bytes, 1), 0));
}

std::optional<Bytes> UnseenBlocks::finish() const {
  if (!in_use_bytes_) return std::nullopt;
  return std::max<Bytes>(0, *in_use_bytes_ - counted_bytes_);
}

void find_allocator_statistics() {
  if (track::allocator_library.empty()) return;
  find(jemalloc_control, "mallctl");
  find(tcmalloc_property, "MallocExtension_GetNumericProperty");
  find(rounded_size, "nallocx");
  dlerror();
}

}  // namespace memstat::dump
