#include "shim/elf/loaded_image.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <cstring>

#include "shim/os/system.hpp"

namespace memstat::os {

LoadedImage::LoadedImage(const Placement& placement) : placement_(placement) {
  if (placement.file_name().empty()) {
    segments_ = {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
    return;
  }
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(placement.start);
  if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return;
  if (header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > page_bytes()) return;
  segments_ = {reinterpret_cast<const Elf64_Phdr*>(placement.start + header->e_phoff), header->e_phnum};
}

ByteSpan LoadedImage::build_id() const {
  for (const Elf64_Phdr& segment : segments_) {
    const Address start = placement_.link->l_addr + segment.p_vaddr;
    if (segment.p_type != PT_NOTE || !placement_.contains(start)) continue;
    const ByteSpan id = find_build_id({reinterpret_cast<const unsigned char*>(start), segment.p_filesz});
    if (!id.empty()) return id;
  }
  return {};
}

Span LoadedImage::data() const {
  Span data;
  for (const Elf64_Phdr& segment : segments_) {
    const Address start = placement_.link->l_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) data = {start, start + segment.p_memsz};
  }
  return data;
}

UnwindTables LoadedImage::unwind_tables() const {
  const Address header = address_of(placement_.eh_frame_header);
  for (const Elf64_Phdr& segment : segments_) {
    const Address start = placement_.link->l_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && header - start < segment.p_filesz)
      return {header, {start, start + segment.p_filesz}};
  }
  return {};
}

Address LoadedImage::dynamic_value(Elf64_Sxword tag) const {
  for (const Elf64_Dyn* entry = placement_.link->l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

template <typename T>
const T* LoadedImage::dynamic_pointer(Elf64_Sxword tag) const {
  const Address value = dynamic_value(tag);
  if (value == 0) return nullptr;
  // glibc relocates these in place unless the section is read-only.
  const Address bias = placement_.link->l_addr;
  return reinterpret_cast<const T*>(value < bias ? value + bias : value);
}

ByteSpan LoadedImage::strings() const {
  const auto* start = dynamic_pointer<unsigned char>(DT_STRTAB);
  return start == nullptr ? ByteSpan{} : ByteSpan{start, dynamic_value(DT_STRSZ)};
}

std::string_view LoadedImage::soname() const {
  return string_at(strings(), dynamic_value(DT_SONAME));
}

std::size_t LoadedImage::symbol_count() const {
  if (const auto* hash = dynamic_pointer<std::uint32_t>(DT_HASH)) return hash[1];
  // The GNU table has no count: the last symbol ends the chain of the highest bucket.
  const auto* hash = dynamic_pointer<std::uint32_t>(DT_GNU_HASH);
  if (hash == nullptr || hash[0] == 0) return 0;
  const std::uint32_t first_hashed = hash[1];
  const std::uint32_t* buckets = hash + 4 + std::size_t{hash[2]} * 2;
  const std::uint32_t* chains = buckets + hash[0];
  std::uint32_t last = *std::max_element(buckets, chains);
  if (last < first_hashed) return 0;
  while ((chains[last - first_hashed] & 1) == 0) {
    ++last;
  }
  return last + 1;
}

SymbolTable LoadedImage::exported_symbols() const {
  const auto* symbols = dynamic_pointer<unsigned char>(DT_SYMTAB);
  if (symbols == nullptr) return {};
  return {{symbols, symbol_count() * sizeof(Elf64_Sym)}, strings()};
}

std::array<std::span<const Elf64_Rela>, 2> LoadedImage::symbol_relocations() const {
  const auto table = [&](Elf64_Sxword start, Elf64_Sxword bytes) {
    return std::span(dynamic_pointer<Elf64_Rela>(start), dynamic_value(bytes) / sizeof(Elf64_Rela));
  };
  const std::span<const Elf64_Rela> data = table(DT_RELA, DT_RELASZ);
  return {data.subspan(std::min(data.size(), dynamic_value(DT_RELACOUNT))), table(DT_JMPREL, DT_PLTRELSZ)};
}

Symbol LoadedImage::dynamic_symbol(std::size_t index) const {
  const Elf64_Sym& symbol = dynamic_pointer<Elf64_Sym>(DT_SYMTAB)[index];
  return {string_at(strings(), symbol.st_name), symbol.st_value, symbol.st_size};
}

bool LoadedImage::came_from(const ElfFile& file) const {
  const ByteSpan loaded_headers(reinterpret_cast<const unsigned char*>(segments_.data()),
                                segments_.size_bytes());
  if (!file.is_open()) return false;
  ElfFile::Buffer buffer;
  if (!build_id().empty()) return std::ranges::equal(file.build_id(buffer), build_id());
  return segments_.empty() || std::ranges::equal(file.program_headers(buffer), loaded_headers);
}

}  // namespace memstat::os
