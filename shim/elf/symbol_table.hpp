// One module's symbols, by address and by name. Never calls malloc. Its user serialises the calls.
#pragma once

#include <bitset>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "shim/arch/cpu.hpp"
#include "shim/elf/elf_file.hpp"

namespace memstat::os {

struct Symbol {
  // Mangled; empty where there is no symbol. It lives as long as the table.
  std::string_view name;
  // Before relocation.
  Address start = 0;
  std::size_t size = 0;
};

class SymbolTable {
 public:
  SymbolTable() = default;
  // A loaded module's exported symbols.
  SymbolTable(ByteSpan symbols, ByteSpan strings);
  // A file's .symtab; empty where it has none.
  SymbolTable(const ElfFile& file, SectionBytes::Keeping keeping);
  void close();

  // False where only exported names are known.
  bool has_locals() const { return !symbols_.empty() && !kept_[0].bytes.empty(); }

  // The function that covers the address, never just the nearest one.
  Symbol function_at(Address address);

  // Calls visit(index of the prefix, symbol) for each defined symbol that starts with one of the prefixes,
  // which have at least 8 bytes. It reads the whole table, so ask for much at once.
  template <typename Visit>
  void for_each_starting_with(std::span<const std::string_view> prefixes, Visit visit) const {
    std::bitset<1U << kFilterBits> filter;
    for (const std::string_view prefix : prefixes) {
      filter.set(filter_bit(prefix.data()));
    }
    for (const Elf64_Sym& symbol : symbols_) {
      if (symbol.st_shndx == SHN_UNDEF ||
          std::size_t{symbol.st_name} + sizeof(std::uint64_t) > strings_.size())
        continue;
      if (!filter[filter_bit(&strings_[symbol.st_name])]) continue;
      const std::string_view name = string_at(strings_, symbol.st_name);
      for (std::size_t index = 0; index < prefixes.size(); ++index) {
        if (name.starts_with(prefixes[index])) visit(index, Symbol{name, symbol.st_value, symbol.st_size});
      }
    }
    // Building the index reads the same pages, and drops them.
    if (indexed_) drop_pages();
  }

 private:
  struct Function {
    std::uint32_t start;
    std::uint32_t size;
    std::uint32_t name;
    // The next in its bucket. 0: none.
    std::uint32_t next;
  };

  static constexpr int kFilterBits = 12;
  static std::size_t filter_bit(const void* name) {
    std::uint64_t start = 0;
    std::memcpy(&start, name, sizeof start);
    return start * 0x9e3779b97f4a7c15 >> (64 - kFilterBits);
  }

  void adopt(ByteSpan symbols, ByteSpan strings);
  void drop_pages() const;
  void build_index();

  std::span<const Elf64_Sym> symbols_;
  ByteSpan strings_;
  std::array<SectionBytes, 2> kept_;

  // Functions chained by the KB that they start in. Unlike a sort this takes one pass, which a JVM's start
  // waits for.
  bool indexed_ = false;
  std::span<std::uint32_t> buckets_;
  Function* functions_ = nullptr;
  std::uint32_t largest_function_bytes_ = 0;
  std::size_t index_bytes_ = 0;
  unsigned lookups_ = 0;
};

}  // namespace memstat::os
