#include "shim/elf/elf_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>

#include "shim/os/system.hpp"

namespace memstat::os {

ByteSpan find_build_id(ByteSpan notes) {
  const auto padded = [](std::size_t size) { return (size + 3) & ~std::size_t{3}; };
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    Elf64_Nhdr note{};
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t description = sizeof note + padded(note.n_namesz);
    const std::size_t end = description + padded(note.n_descsz);
    if (end > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && string_at(notes, sizeof note) == "GNU") {
      return notes.subspan(description, note.n_descsz);
    }
    notes = notes.subspan(end);
  }
  return {};
}

std::string_view string_at(ByteSpan table, std::size_t offset) {
  if (offset >= table.size()) return {};
  const auto* text = reinterpret_cast<const char*>(table.data() + offset);
  const std::size_t length = strnlen(text, table.size() - offset);
  return length == table.size() - offset ? std::string_view{} : std::string_view(text, length);
}

ElfFile ElfFile::open(const char* path) {
  const long descriptor = system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return {};
  struct stat status {};
  long start = -1;
  if (system_call(SYS_fstat, descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
      status.st_size >= static_cast<off_t>(sizeof(Elf64_Ehdr))) {
    start = system_call(SYS_mmap, 0, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  }
  system_call(SYS_close, descriptor);
  ElfFile file;
  if (start < 0) return file;
  file.bytes_ = {reinterpret_cast<const unsigned char*>(start), static_cast<std::size_t>(status.st_size)};
  const unsigned char* identity = file.header().e_ident;
  if (std::memcmp(identity, ELFMAG, SELFMAG) != 0 || identity[EI_CLASS] != ELFCLASS64) file.close();
  return file;
}

void ElfFile::close() {
  if (is_open()) system_call(SYS_munmap, bytes_.data(), bytes_.size());
  bytes_ = {};
}

void ElfFile::drop_pages() const {
  if (is_open()) system_call(SYS_madvise, bytes_.data(), bytes_.size(), MADV_DONTNEED);
}

ByteSpan ElfFile::range(std::size_t offset, std::size_t size) const {
  return offset <= bytes_.size() && size <= bytes_.size() - offset ? bytes_.subspan(offset, size)
                                                                   : ByteSpan{};
}

ByteSpan ElfFile::program_headers() const {
  return is_open() ? range(header().e_phoff, header().e_phnum * sizeof(Elf64_Phdr)) : ByteSpan{};
}

std::span<const Elf64_Shdr> ElfFile::sections() const {
  if (!is_open()) return {};
  const ByteSpan table = range(header().e_shoff, header().e_shnum * sizeof(Elf64_Shdr));
  return {reinterpret_cast<const Elf64_Shdr*>(table.data()), table.size() / sizeof(Elf64_Shdr)};
}

const Elf64_Shdr* ElfFile::section(std::string_view name) const {
  const std::span<const Elf64_Shdr> all = sections();
  if (all.empty() || header().e_shstrndx >= all.size()) return nullptr;
  const ByteSpan names = contents(&all[header().e_shstrndx]);
  for (const Elf64_Shdr& each : all) {
    if (string_at(names, each.sh_name) == name) return &each;
  }
  return nullptr;
}

ByteSpan ElfFile::contents(const Elf64_Shdr* section) const {
  if (section == nullptr || section->sh_type == SHT_NOBITS) return {};
  return range(section->sh_offset, section->sh_size);
}

ByteSpan ElfFile::linked_contents(const Elf64_Shdr* section) const {
  if (section == nullptr || section->sh_link >= sections().size()) return {};
  return contents(&sections()[section->sh_link]);
}

}  // namespace memstat::os
