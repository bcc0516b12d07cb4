// An ELF file, open for reading. It never calls malloc, and checks every offset that the file gives.
#pragma once

#include <elf.h>

#include <array>
#include <span>
#include <string_view>

namespace memstat::os {

using ByteSpan = std::span<const unsigned char>;

// The GNU build id among ELF notes; empty where there is none.
ByteSpan find_build_id(ByteSpan notes);

// The string at an offset of a string table; empty where it is out of bounds or has no end.
std::string_view string_at(ByteSpan table, std::size_t offset);

// A section's contents in our own memory. They outlive the ElfFile, until release.
struct SectionBytes {
  enum class Keeping {
    // Costs no RSS, but faults once the file has shrunk. The host would too, in a file that it has loaded.
    mapped,
    copied,
  };

  ByteSpan bytes;
  Keeping keeping = Keeping::copied;

  void release();
  // Keeps pages that were read out of the host's RSS. They stay readable.
  void drop_pages() const;
};

class ElfFile {
 public:
  // For a section or a table that is read only for a moment.
  using Buffer = std::array<unsigned char, 4096>;

  ElfFile() = default;
  ~ElfFile() { close(); }
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  // False where the file is missing or is no 64-bit ELF file.
  bool open(const char* path);
  void close();
  bool is_open() const { return descriptor_ >= 0; }

  // Null where there is none.
  const Elf64_Shdr* section(std::string_view name) const;
  const Elf64_Shdr* linked_section(const Elf64_Shdr* section) const;
  // False for a section that has no bytes in the file. Those that follow are then empty.
  bool has_contents(const Elf64_Shdr* section) const;
  ByteSpan read(const Elf64_Shdr* section, Buffer& buffer) const;
  SectionBytes keep(const Elf64_Shdr* section, SectionBytes::Keeping keeping) const;

  ByteSpan program_headers(Buffer& buffer) const;
  ByteSpan build_id(Buffer& buffer) const {
    return find_build_id(read(section(".note.gnu.build-id"), buffer));
  }

 private:
  static constexpr std::size_t kMostSections = 256;

  // Empty unless all of it could be read, and fits.
  ByteSpan read_at(std::size_t offset, std::size_t bytes, std::span<unsigned char> room) const;

  int descriptor_ = -1;
  std::size_t file_bytes_ = 0;
  Elf64_Ehdr header_{};
  std::span<const Elf64_Shdr> sections_;
  ByteSpan names_;
  std::array<Elf64_Shdr, kMostSections> section_room_;
  std::array<unsigned char, 32 * kMostSections> name_room_;
};

}  // namespace memstat::os
