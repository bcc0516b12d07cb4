#include "shim/elf/module.hpp"

#include <dlfcn.h>
#include <fcntl.h>

#include <array>

#include "shim/elf/loaded_image.hpp"
#include "shim/elf/symbol_search.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/os/system.hpp"
#include "shim/os/text.hpp"

namespace memstat::os {
namespace {

constinit Module* modules = nullptr;
constinit std::uint32_t module_count = 0;

std::string_view keep(std::string_view text) {
  const char* copy = copy_permanently(text);
  return copy == nullptr ? "" : copy;
}

std::string_view executable_path() {
  static constinit std::string_view path;
  if (path.empty()) {
    std::array<char, PATH_MAX> buffer{};
    const long length = system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", buffer.data(), buffer.size());
    path = keep(length > 0 ? std::string_view(buffer.data(), length) : "program");
  }
  return path;
}

bool is_at(const Module& module, const Placement& placement) {
  return module.placement.link == placement.link && module.placement.start == placement.start &&
         module.placement.end == placement.end;
}

Module* find_or_add(std::string_view path, std::string_view build_id, const Placement& placement) {
  for (Module* module = modules; module != nullptr; module = module->next) {
    // Without a build id, a file of the same name may have been rebuilt.
    if (!module->loaded && module->path == path && !build_id.empty() && module->build_id == build_id)
      return module;
  }
  auto* module = make_permanent<Module>();
  if (module == nullptr) return nullptr;
  module->id = ++module_count;
  module->is_executable = placement.file_name().empty();
  module->path = keep(path);
  module->file_name = base_name(module->path);
  module->soname = keep(LoadedImage(placement).soname());
  module->build_id = keep(build_id);
  module->next = modules;
  return modules = module;
}

}  // namespace

std::string_view Placement::file_name() const {
  return base_name(link->l_name);
}

std::optional<Placement> locate_module(Address address) {
  dl_find_object found{};
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return std::nullopt;
  return Placement{address_of(found.dlfo_map_start), address_of(found.dlfo_map_end), found.dlfo_link_map,
                   found.dlfo_eh_frame};
}

Module* module_at(Address address) {
  const std::optional<Placement> placement = locate_module(address);
  if (!placement) return nullptr;
  const std::string_view path = placement->file_name().empty() ? executable_path() : placement->link->l_name;
  for (Module* module = modules; module != nullptr; module = module->next) {
    if (module->loaded && is_at(*module, *placement) && module->path == path) return module;
  }

  const LoadedImage image(*placement);
  FixedText<128> build_id;
  for (const unsigned char byte : image.build_id()) {
    build_id.add_hex(byte, 2);
  }
  Module* module = find_or_add(path, build_id.view(), *placement);
  if (module == nullptr) return nullptr;
  module->placement = *placement;
  module->bias = placement->link->l_addr;
  module->symbols = find_symbols(*module, image);
  module->loaded = true;
  return module;
}

Module* take_unloaded_module() {
  for (Module* module = modules; module != nullptr; module = module->next) {
    if (!module->loaded) continue;
    const std::optional<Placement> now = locate_module(module->placement.start);
    if (now && is_at(*module, *now)) continue;
    module->loaded = false;
    module->symbols.close();
    return module;
  }
  return nullptr;
}

}  // namespace memstat::os
