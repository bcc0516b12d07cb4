#include "shim/elf/elf_file.hpp"

#include <sys/stat.h>

#include <cstring>

#include "shim/os/descriptors.hpp"
#include "shim/os/own_memory.hpp"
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

void SectionBytes::release() {
  const Address start = page_floor(address_of(bytes.data()));
  if (!bytes.empty())
    unmap_pages(reinterpret_cast<void*>(start), address_of(bytes.data()) + bytes.size() - start);
  bytes = {};
}

void SectionBytes::drop_pages() const {
  const Address start = page_floor(address_of(bytes.data()));
  if (keeping == Keeping::mapped && !bytes.empty()) {
    discard_pages(reinterpret_cast<void*>(start), address_of(bytes.data()) + bytes.size() - start);
  }
}

bool ElfFile::open(const char* path) {
  const auto room_of = [](auto& object) {
    return std::span(reinterpret_cast<unsigned char*>(&object), sizeof object);
  };
  close();
  descriptor_ = open_own(path, kToRead);
  struct stat status {};
  if (!is_open() || system_call(SYS_fstat, descriptor_, &status) != 0 || !S_ISREG(status.st_mode))
    status = {};
  file_bytes_ = status.st_size;
  if (read_at(0, sizeof header_, room_of(header_)).empty() ||
      std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0 || header_.e_ident[EI_CLASS] != ELFCLASS64) {
    close();
    return false;
  }
  const ByteSpan table =
      read_at(header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr), room_of(section_room_));
  sections_ = std::span(section_room_).first(table.size() / sizeof(Elf64_Shdr));
  if (header_.e_shstrndx < sections_.size()) {
    names_ =
        read_at(sections_[header_.e_shstrndx].sh_offset, sections_[header_.e_shstrndx].sh_size, name_room_);
  }
  return true;
}

void ElfFile::close() {
  if (is_open()) system_call(SYS_close, descriptor_);
  descriptor_ = -1;
  file_bytes_ = 0;
  sections_ = {};
  names_ = {};
}

ByteSpan ElfFile::read_at(std::size_t offset, std::size_t bytes, std::span<unsigned char> room) const {
  if (bytes > room.size() || offset > file_bytes_ || bytes > file_bytes_ - offset) return {};
  const bool is_whole =
      system_call(SYS_pread64, descriptor_, room.data(), bytes, offset) == static_cast<long>(bytes);
  return room.first(is_whole ? bytes : 0);
}

ByteSpan ElfFile::program_headers(Buffer& buffer) const {
  return read_at(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr), buffer);
}

const Elf64_Shdr* ElfFile::section(std::string_view name) const {
  for (const Elf64_Shdr& each : sections_) {
    if (string_at(names_, each.sh_name) == name) return &each;
  }
  return nullptr;
}

const Elf64_Shdr* ElfFile::linked_section(const Elf64_Shdr* section) const {
  return section != nullptr && section->sh_link < sections_.size() ? &sections_[section->sh_link] : nullptr;
}

bool ElfFile::has_contents(const Elf64_Shdr* section) const {
  return section != nullptr && section->sh_type != SHT_NOBITS && section->sh_size != 0 &&
         section->sh_offset <= file_bytes_ && section->sh_size <= file_bytes_ - section->sh_offset;
}

ByteSpan ElfFile::read(const Elf64_Shdr* section, Buffer& buffer) const {
  return has_contents(section) ? read_at(section->sh_offset, section->sh_size, buffer) : ByteSpan{};
}

SectionBytes ElfFile::keep(const Elf64_Shdr* section, SectionBytes::Keeping keeping) const {
  if (!has_contents(section)) return {};
  const std::size_t bytes = section->sh_size;
  if (keeping == SectionBytes::Keeping::mapped) {
    const std::size_t lead = section->sh_offset % page_bytes();
    const auto* pages =
        static_cast<const unsigned char*>(map_file(descriptor_, section->sh_offset - lead, lead + bytes));
    return pages == nullptr ? SectionBytes{} : SectionBytes{{pages + lead, bytes}, keeping};
  }
  auto* pages = static_cast<unsigned char*>(map_pages(bytes));
  if (pages == nullptr) return {};
  SectionBytes copy{{pages, bytes}, keeping};
  if (read_at(section->sh_offset, bytes, {pages, bytes}).empty()) copy.release();
  return copy;
}

}  // namespace memstat::os
