// A read-only mapping of an ELF file. It allocates nothing, and checks every offset that the file gives.
#pragma once

#include <elf.h>

#include <span>
#include <string_view>

namespace memstat::os {

using ByteSpan = std::span<const unsigned char>;

// The GNU build id among ELF notes; empty where there is none.
ByteSpan find_build_id(ByteSpan notes);

class ElfFile {
 public:
  // Not open where the file is missing or is no 64-bit ELF file. No descriptor is kept.
  static ElfFile open(const char* path);
  void close();
  bool is_open() const { return !bytes_.empty(); }

  ByteSpan program_headers() const;
  const Elf64_Shdr* section(std::string_view name) const;
  // Empty for a section that has no bytes in the file.
  ByteSpan contents(const Elf64_Shdr* section) const;
  ByteSpan linked_contents(const Elf64_Shdr* section) const;
  ByteSpan build_id() const { return find_build_id(contents(section(".note.gnu.build-id"))); }
  ByteSpan bytes() const { return bytes_; }

  // Keeps pages that were read out of the host's RSS. They stay readable.
  void drop_pages() const;

 private:
  const Elf64_Ehdr& header() const { return *reinterpret_cast<const Elf64_Ehdr*>(bytes_.data()); }
  ByteSpan range(std::size_t offset, std::size_t size) const;
  std::span<const Elf64_Shdr> sections() const;

  ByteSpan bytes_;
};

// The string at an offset of a string table; empty where it is out of bounds or has no end.
std::string_view string_at(ByteSpan table, std::size_t offset);

}  // namespace memstat::os
