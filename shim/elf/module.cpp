#include "shim/elf/module.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <functional>
#include <utility>

#include "shim/elf/loaded_image.hpp"
#include "shim/elf/symbol_search.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/os/system.hpp"
#include "shim/os/text.hpp"

namespace memstat::os {
namespace {

constinit Module* modules = nullptr;
constinit std::array<Module*, 256> unloaded_modules{};
constinit std::uint32_t module_count = 0;

std::string_view keep(std::string_view text) {
  const char* copy = copy_permanently(text);
  return copy == nullptr ? "" : copy;
}

const char* executable_path() {
  static constinit const char* path = nullptr;
  if (path == nullptr) {
    std::array<char, PATH_MAX> buffer{};
    const long length = system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", buffer.data(), buffer.size());
    path = keep(length > 0 ? std::string_view(buffer.data(), length) : "program").data();
  }
  return path;
}

bool is_at(const Module& module, const Placement& placement) {
  return module.placement.link == placement.link && module.placement.start == placement.start &&
         module.placement.end == placement.end;
}

// Without a build id, a file of the same name may have been rebuilt. 0 where that cannot be ruled out.
std::uint64_t identity_of(const char* path, std::string_view build_id) {
  const std::hash<std::string_view> hash;
  if (!build_id.empty()) return hash(path) ^ hash(build_id);
  struct stat file {};
  if (system_call(SYS_newfstatat, AT_FDCWD, path, &file, 0) != 0) return 0;
  const std::array<std::int64_t, 4> marks = {static_cast<std::int64_t>(file.st_ino), file.st_size,
                                             file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
  return hash(path) ^ hash({reinterpret_cast<const char*>(marks.data()), sizeof marks});
}

Module*& bucket_of(std::uint64_t identity) {
  return unloaded_modules[identity % unloaded_modules.size()];
}

Module* reuse_or_make(const char* path, std::string_view build_id, const Placement& placement) {
  const std::uint64_t identity = identity_of(path, build_id);
  for (Module** link = &bucket_of(identity); *link != nullptr; link = &(*link)->next) {
    if ((*link)->identity == identity && (*link)->path == path) return std::exchange(*link, (*link)->next);
  }
  auto* module = make_permanent<Module>();
  if (module == nullptr) return nullptr;
  module->id = ++module_count;
  module->is_executable = placement.file_name().empty();
  module->path = keep(path);
  module->file_name = base_name(module->path);
  module->soname = keep(LoadedImage(placement).soname());
  module->build_id = keep(build_id);
  module->identity = identity;
  return module;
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
  const char* path = placement->file_name().empty() ? executable_path() : placement->link->l_name;
  for (Module* module = modules; module != nullptr; module = module->next) {
    if (is_at(*module, *placement) && module->path == path) return module;
  }

  const LoadedImage image(*placement);
  FixedText<128> build_id;
  for (const unsigned char byte : image.build_id()) {
    build_id.add_hex(byte, 2);
  }
  Module* module = reuse_or_make(path, build_id.view(), *placement);
  if (module == nullptr) return nullptr;
  module->placement = *placement;
  module->bias = placement->link->l_addr;
  module->symbols = find_symbols(*module, image);
  module->unwind_tables = image.unwind_tables();
  module->loaded = true;
  module->next = modules;
  return modules = module;
}

Module* take_unloaded_module() {
  for (Module** link = &modules; *link != nullptr; link = &(*link)->next) {
    Module* module = *link;
    const std::optional<Placement> now = locate_module(module->placement.start);
    if (now && is_at(*module, *now)) continue;
    module->loaded = false;
    module->symbols.close();
    *link = module->next;
    if (module->identity != 0) module->next = std::exchange(bucket_of(module->identity), module);
    return module;
  }
  return nullptr;
}

}  // namespace memstat::os
