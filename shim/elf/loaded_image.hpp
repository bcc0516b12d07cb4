// What a loaded module says about itself in memory, which is there even when its file is gone.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "shim/elf/elf_file.hpp"
#include "shim/elf/module.hpp"

namespace memstat::os {

class LoadedImage {
 public:
  explicit LoadedImage(const Placement& placement);

  std::span<const Elf64_Phdr> segments() const { return segments_; }
  ByteSpan build_id() const;
  std::string_view soname() const;
  // Its last writable segment.
  Span data() const;
  UnwindTables unwind_tables() const;
  SymbolTable exported_symbols() const;
  // The two tables of relocations, without those at their start that need no symbol.
  std::array<std::span<const Elf64_Rela>, 2> symbol_relocations() const;
  Symbol dynamic_symbol(std::size_t index) const;
  // False for a file that has replaced the one that was loaded.
  bool came_from(const ElfFile& file) const;

 private:
  Address dynamic_value(Elf64_Sxword tag) const;
  template <typename T>
  const T* dynamic_pointer(Elf64_Sxword tag) const;
  ByteSpan strings() const;
  std::size_t symbol_count() const;

  Placement placement_;
  std::span<const Elf64_Phdr> segments_;
};

}  // namespace memstat::os
