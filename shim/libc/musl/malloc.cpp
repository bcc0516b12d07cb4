// musl builds four of its allocation functions on the public malloc and aligned_alloc, which are ours. Each
// block would be counted twice, so the hooks call these instead, which are built on the hidden two.
#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "shim/libc/libc.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

void* (*hidden_malloc)(std::size_t) = nullptr;
void* (*hidden_aligned_alloc)(std::size_t, std::size_t) = nullptr;

// The hook has checked the product.
void* allocate_cleared(std::size_t count, std::size_t size) {
  constexpr std::size_t kMappedBytes = 128 << 10;
  const std::size_t bytes = count * size;
  auto* block = static_cast<char*>(hidden_malloc(bytes));
  if (block == nullptr) return nullptr;
  // The pages of a large block must not become resident.
  const Address start = page_ceiling(address_of(block));
  const Address end = page_floor(address_of(block) + bytes);
  if (bytes < kMappedBytes || system_call(SYS_madvise, start, end - start, MADV_DONTNEED) != 0)
    return std::memset(block, 0, bytes);
  std::memset(reinterpret_cast<void*>(end), 0, address_of(block) + bytes - end);
  return std::memset(block, 0, start - address_of(block));
}

int allocate_into(void** result, std::size_t alignment, std::size_t bytes) {
  if (alignment < sizeof(void*)) return EINVAL;
  void* block = hidden_aligned_alloc(alignment, bytes);
  if (block == nullptr) return errno;
  *result = block;
  return 0;
}

void* allocate_at_page(std::size_t bytes) {
  return hidden_aligned_alloc(page_bytes(), bytes);
}

bool is_musls(const char* name, const void* definition) {
  for (const link_map* module = loader_state().r_map; module != nullptr; module = module->l_next) {
    if (module->l_addr == loader_state().r_ldbase) return export_of(*module, name) == definition;
  }
  return false;
}

}  // namespace

void* stand_in_for(std::string_view name, void* definition) {
  // The first call comes before there is a second thread.
  if (hidden_malloc == nullptr) {
    hidden_malloc = reinterpret_cast<decltype(hidden_malloc)>(search_for_hidden_definition("malloc"));
    hidden_aligned_alloc =
        reinterpret_cast<decltype(hidden_aligned_alloc)>(search_for_hidden_definition("aligned_alloc"));
  }
  const std::pair<const char*, void*> stand_ins[] = {
      {"calloc", reinterpret_cast<void*>(allocate_cleared)},
      {"memalign", reinterpret_cast<void*>(hidden_aligned_alloc)},
      {"posix_memalign", reinterpret_cast<void*>(allocate_into)},
      {"valloc", reinterpret_cast<void*>(allocate_at_page)}};
  for (const auto& [each, stand_in] : stand_ins) {
    if (name == each && is_musls(each, definition)) return stand_in;
  }
  return definition;
}

}  // namespace memstat::os
