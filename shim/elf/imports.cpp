#include "shim/elf/imports.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <string>
#include <vector>

#include "shim/elf/loaded_image.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

void store(const LoadedImage& image, Address bias, Address slot, void* value) {
  bool is_writable = false;
  bool is_sealed = false;
  for (const Elf64_Phdr& segment : image.segments()) {
    const Address start = bias + segment.p_vaddr;
    const Address end = start + segment.p_memsz;
    if (segment.p_type == PT_LOAD && slot >= start && slot < end) is_writable = (segment.p_flags & PF_W) != 0;
    if (segment.p_type == PT_GNU_RELRO) is_sealed = slot >= page_floor(start) && slot < page_floor(end);
  }
  if (!is_writable || slot % sizeof value != 0) return;
  if (is_sealed && system_call(SYS_mprotect, page_floor(slot), page_bytes(), PROT_READ | PROT_WRITE) != 0)
    return;
  __atomic_store_n(reinterpret_cast<void**>(slot), value, __ATOMIC_RELEASE);
  if (is_sealed) system_call(SYS_mprotect, page_floor(slot), page_bytes(), PROT_READ);
}

// The executable's is empty.
std::vector<std::string> list_module_names() {
  struct Names {
    std::vector<std::string> list;
    bool is_whole = true;
  } names;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* argument) {
        auto& found = *static_cast<Names*>(argument);
        // An exception must not pass through the loader.
        try {
          found.list.emplace_back(found.list.empty() ? "" : module->dlpi_name);
        } catch (const std::bad_alloc&) {
          found.is_whole = false;
        }
        return 0;
      },
      &names);
  if (!names.is_whole) throw std::bad_alloc();
  return std::move(names.list);
}

}  // namespace

void rewrite_imports(const Placement& module, const std::function<void*(const Import&)>& replacement) {
  const Guard guard(Lock::imports);
  const LoadedImage image(module);
  const Address bias = module.link->l_addr;
  for (const std::span<const Elf64_Rela> table : image.symbol_relocations()) {
    for (const Elf64_Rela& relocation : table) {
      const unsigned type = ELF64_R_TYPE(relocation.r_info);
      if (type != kCallRelocation && std::ranges::count(kAddressRelocations, type) == 0) continue;
      const Symbol symbol = image.dynamic_symbol(ELF64_R_SYM(relocation.r_info));
      const Address slot = bias + relocation.r_offset;
      const auto target = load<Address>(slot);
      const bool is_bound =
          type != kCallRelocation || !module.contains(target) || target == bias + symbol.start;
      if (void* value = replacement({symbol.name, reinterpret_cast<void*>(target), is_bound}))
        store(image, bias, slot, value);
    }
  }
}

void rewrite_variables(const Placement& module, const void* value, void* replacement) {
  const Guard guard(Lock::imports);
  const LoadedImage image(module);
  const Address bias = module.link->l_addr;
  // patchelf adds a writable segment after the one with the variables.
  for (const Elf64_Phdr& segment : image.segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    const Address end = bias + segment.p_vaddr + segment.p_memsz;
    for (Address slot = (bias + segment.p_vaddr) & ~(sizeof value - 1); slot + sizeof value <= end;
         slot += sizeof value) {
      if (load<const void*>(slot) == value) store(image, bias, slot, replacement);
    }
  }
}

bool for_each_pinned_module(const std::function<void(const Placement&)>& visit) noexcept {
  try {
    for (const std::string& name : list_module_names()) {
      // This also waits for a library that another thread is still relocating.
      void* handle = dlopen(name.empty() ? nullptr : name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
      if (handle == nullptr) continue;
      const link_map* link = nullptr;
      if (dlinfo(handle, RTLD_DI_LINKMAP, &link) == 0) {
        if (const std::optional<Placement> module = locate_module(address_of(link->l_ld))) visit(*module);
      }
      dlclose(handle);
    }
    dlerror();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace memstat::os
