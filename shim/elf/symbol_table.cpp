#include "shim/elf/symbol_table.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "shim/os/own_memory.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

constexpr int kBucketShift = 10;
// Each look-up can bring 64 KB of the file into the host's RSS.
constexpr unsigned kLookupsBetweenDrops = 24;

bool is_function(const Elf64_Sym& symbol) {
  constexpr Address kLimit = std::numeric_limits<std::uint32_t>::max();
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && symbol.st_size != 0 &&
         symbol.st_value <= kLimit && symbol.st_size <= kLimit;
}

}  // namespace

SymbolTable::SymbolTable(ByteSpan symbols, ByteSpan strings) {
  adopt(symbols, strings);
}

SymbolTable::SymbolTable(const ElfFile& file, SectionBytes::Keeping keeping) {
  const Elf64_Shdr* table = file.section(".symtab");
  kept_ = {file.keep(table, keeping), file.keep(file.linked_section(table), keeping)};
  adopt(kept_[0].bytes, kept_[1].bytes);
}

void SymbolTable::adopt(ByteSpan symbols, ByteSpan strings) {
  if (strings.empty() || address_of(symbols.data()) % alignof(Elf64_Sym) != 0) return;
  symbols_ = {reinterpret_cast<const Elf64_Sym*>(symbols.data()), symbols.size() / sizeof(Elf64_Sym)};
  strings_ = strings;
}

void SymbolTable::drop_pages() const {
  std::ranges::for_each(kept_, &SectionBytes::drop_pages);
}

void SymbolTable::close() {
  if (index_bytes_ != 0) unmap_pages(buckets_.data(), index_bytes_);
  std::ranges::for_each(kept_, &SectionBytes::release);
  *this = {};
}

void SymbolTable::build_index() {
  indexed_ = true;
  const std::size_t buckets = std::bit_ceil(symbols_.size() / 4 + 1);
  const std::size_t bytes = buckets * sizeof(std::uint32_t) + (symbols_.size() + 1) * sizeof(Function);
  auto* memory = static_cast<std::uint32_t*>(symbols_.empty() ? nullptr : map_pages(bytes));
  if (memory == nullptr) return;
  index_bytes_ = bytes;
  buckets_ = {memory, buckets};
  functions_ = reinterpret_cast<Function*>(memory + buckets);
  // Most symbols are functions.
  populate_pages(memory, bytes / 3 * 2);

  std::uint32_t count = 0;
  for (const Elf64_Sym& symbol : symbols_) {
    if (!is_function(symbol)) continue;
    std::uint32_t& first = buckets_[(symbol.st_value >> kBucketShift) & (buckets - 1)];
    const auto size = static_cast<std::uint32_t>(symbol.st_size);
    functions_[++count] = {static_cast<std::uint32_t>(symbol.st_value), size, symbol.st_name, first};
    first = count;
    largest_function_bytes_ = std::max(largest_function_bytes_, size);
  }
  drop_pages();
}

Symbol SymbolTable::function_at(Address address) {
  if (!indexed_) build_index();
  if (buckets_.empty()) return {};
  const Address lowest = (address - std::min<Address>(address, largest_function_bytes_)) >> kBucketShift;
  for (Address bucket = (address >> kBucketShift) + 1; bucket-- > lowest;) {
    // Of several names for one function the file's last comes first, and exported symbols follow the local
    // ones.
    for (std::uint32_t index = buckets_[bucket & (buckets_.size() - 1)]; index != 0;
         index = functions_[index].next) {
      const Function& function = functions_[index];
      if (address - function.start >= function.size) continue;
      if (++lookups_ % kLookupsBetweenDrops == 0) drop_pages();
      return {string_at(strings_, function.name), function.start, function.size};
    }
  }
  return {};
}

}  // namespace memstat::os
