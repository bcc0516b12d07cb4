#include "shim/os/symbol_table.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "shim/os/own_memory.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

constexpr int kBucketShift = 10;
// Each look-up can bring 64 KB of the file into the host's RSS.
constexpr unsigned kLookupsBetweenDrops = 16;

bool is_function(const Elf64_Sym& symbol) {
  constexpr Address kLimit = std::numeric_limits<std::uint32_t>::max();
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && symbol.st_size != 0 &&
         symbol.st_value <= kLimit && symbol.st_size <= kLimit;
}

}  // namespace

SymbolTable::SymbolTable(ByteSpan symbols, ByteSpan strings, bool has_locals, ElfFile file) : file_(file) {
  if (strings.empty() || strings.back() != 0) return;
  symbols_ = {reinterpret_cast<const Elf64_Sym*>(symbols.data()), symbols.size() / sizeof(Elf64_Sym)};
  strings_ = strings;
  has_locals_ = has_locals;
}

void SymbolTable::close() {
  if (index_bytes_ != 0) unmap_pages(bucket_ends_.data(), index_bytes_);
  file_.close();
  *this = {};
}

void SymbolTable::build_index() {
  indexed_ = true;
  std::size_t count = 0;
  Address highest = 0;
  for (const Elf64_Sym& symbol : symbols_) {
    if (!is_function(symbol)) continue;
    ++count;
    highest = std::max(highest, symbol.st_value);
  }
  const std::size_t buckets = (highest >> kBucketShift) + 1;
  const std::size_t bytes = buckets * sizeof(std::uint32_t) + count * sizeof(Function);
  auto* memory = static_cast<std::uint32_t*>(count == 0 ? nullptr : map_pages(bytes));
  if (memory == nullptr) return;
  index_bytes_ = bytes;
  // All of it is about to be written, and one call is cheaper than a fault for each page.
  system_call(SYS_madvise, memory, bytes, MADV_POPULATE_WRITE);
  bucket_ends_ = {memory, buckets};
  functions_ = reinterpret_cast<Function*>(memory + buckets);

  for (const Elf64_Sym& symbol : symbols_) {
    if (is_function(symbol)) ++bucket_ends_[symbol.st_value >> kBucketShift];
  }
  // Each count becomes its bucket's start, which filling the bucket moves on to its end.
  std::uint32_t start = 0;
  for (std::uint32_t& bucket : bucket_ends_) {
    start += std::exchange(bucket, start);
  }
  for (const Elf64_Sym& symbol : symbols_) {
    if (!is_function(symbol)) continue;
    functions_[bucket_ends_[symbol.st_value >> kBucketShift]++] = {
        static_cast<std::uint32_t>(symbol.st_value), static_cast<std::uint32_t>(symbol.st_size),
        symbol.st_name};
  }
  file_.drop_pages();
}

Symbol SymbolTable::function_at(Address address) {
  if (!indexed_) build_index();
  if (bucket_ends_.empty()) return {};
  if (++lookups_ % kLookupsBetweenDrops == 0) file_.drop_pages();

  const Function* nearest = nullptr;
  std::size_t bucket = std::min(address >> kBucketShift, bucket_ends_.size() - 1) + 1;
  while (nearest == nullptr && bucket-- > 0) {
    for (std::uint32_t index = bucket == 0 ? 0 : bucket_ends_[bucket - 1]; index < bucket_ends_[bucket];
         ++index) {
      const Function& function = functions_[index];
      // Of several names for one function the last wins, since exported symbols follow the local ones.
      if (function.start <= address && (nearest == nullptr || function.start >= nearest->start))
        nearest = &function;
    }
  }
  if (nearest == nullptr || address - nearest->start >= nearest->size) return {};
  return {string_at(strings_, nearest->name), nearest->start, nearest->size};
}

}  // namespace memstat::os
