// A stand-in for dlsym. It calls no function of the C library's that a sanitizer could have replaced.
#include <link.h>

#include "shim/libc/libc.hpp"

extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;

namespace memstat::os {
namespace {

template <typename T>
const T* table_of(const link_map& module, Elf64_Sxword tag) {
  for (const Elf64_Dyn* entry = module.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    // glibc relocates some of these in place.
    const Address value = entry->d_un.d_ptr;
    if (entry->d_tag == tag)
      return reinterpret_cast<const T*>(value < module.l_addr ? value + module.l_addr : value);
  }
  return nullptr;
}

bool is_same(const char* one, const char* other) {
  while (*one != '\0' && *one == *other) {
    ++one;
    ++other;
  }
  return *one == *other;
}

struct Indexes {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
};

// The symbols among which the name must be.
Indexes candidates(const link_map& module, const char* name) {
  const auto* table = table_of<std::uint32_t>(module, DT_GNU_HASH);
  if (table == nullptr) {
    table = table_of<std::uint32_t>(module, DT_HASH);
    return {0, table == nullptr ? 0 : table[1]};
  }
  if (table[0] == 0) return {};
  std::uint32_t hash = 5381;
  for (; *name != '\0'; ++name) {
    hash = hash * 33 + static_cast<unsigned char>(*name);
  }
  const std::uint32_t* buckets = table + 4 + std::size_t{table[2]} * 2;
  const std::uint32_t* chains = buckets + table[0];
  const std::uint32_t first = buckets[hash % table[0]];
  if (first == 0) return {};
  std::uint32_t last = first;
  while ((chains[last - table[1]] & 1) == 0) {
    ++last;
  }
  return {first, last + 1};
}

bool is_us(const link_map& module) {
  return module.l_addr == reinterpret_cast<Address>(&__ehdr_start);
}

}  // namespace

void* export_of(const link_map& module, const char* name) {
  constexpr Elf64_Half kOldVersion = 0x8000;
  const auto* symbols = table_of<Elf64_Sym>(module, DT_SYMTAB);
  const auto* names = table_of<char>(module, DT_STRTAB);
  const auto* versions = table_of<Elf64_Half>(module, DT_VERSYM);
  for (auto [index, end] = candidates(module, name); index < end; ++index) {
    const Elf64_Sym& symbol = symbols[index];
    if (symbol.st_shndx == SHN_UNDEF || (versions != nullptr && (versions[index] & kOldVersion) != 0) ||
        !is_same(names + symbol.st_name, name)) {
      continue;
    }
    const Address address = module.l_addr + symbol.st_value;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC) return reinterpret_cast<void*>(address);
    return reinterpret_cast<void* (*)(unsigned long)>(address)(getauxval(AT_HWCAP));
  }
  return nullptr;
}

bool are_we_before_libc() {
  const link_map* module = loader_state().r_map;
  while (!is_us(*module) && export_of(*module, this_libc.own_function) == nullptr) {
    module = module->l_next;
  }
  return is_us(*module);
}

void* search_for_hidden_definition(const char* name) {
  bool has_begun = !are_we_before_libc();
  for (const link_map* module = loader_state().r_map; module != nullptr; module = module->l_next) {
    if (is_us(*module)) {
      has_begun = true;
    } else if (void* definition = has_begun ? export_of(*module, name) : nullptr) {
      return definition;
    }
  }
  return nullptr;
}

}  // namespace memstat::os
