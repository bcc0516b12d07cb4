#include "shim/elf/symbol_search.hpp"

#include <algorithm>
#include <climits>

#include "shim/os/system.hpp"
#include "shim/os/text.hpp"

namespace memstat::os {
namespace {

using Path = FixedText<PATH_MAX>;

constexpr std::string_view kDebugRoot = "/usr/lib/debug";

void open_loaded_file(ElfFile& file, const Module& module, const LoadedImage& image) {
  if (file.open(module.is_executable ? "/proc/self/exe" : module.path.data()) && image.came_from(file))
    return;
  file.close();
  // JNI libraries are often unpacked, loaded and deleted. A privileged process can still open them this way.
  for (const Elf64_Phdr& segment : image.segments()) {
    if (segment.p_type != PT_LOAD) continue;
    const Address start = module.bias + segment.p_vaddr;
    Path path("/proc/self/map_files/");
    path.add_hex(page_floor(start)).add("-").add_hex(page_ceiling(start + segment.p_filesz));
    file.open(path.c_str());
    return;
  }
}

// Without build ids, the layout tells whether a debug file belongs to this build.
bool is_debug_file_of(const ElfFile& debug, const ElfFile& file, const LoadedImage& image) {
  if (!debug.has_contents(debug.section(".symtab"))) return false;
  ElfFile::Buffer buffer;
  if (!image.build_id().empty()) return std::ranges::equal(debug.build_id(buffer), image.build_id());
  return std::ranges::all_of(std::array{".text", ".rodata", ".bss"}, [&](const char* name) {
    const Elf64_Shdr* ours = file.section(name);
    const Elf64_Shdr* theirs = debug.section(name);
    if (ours == nullptr || theirs == nullptr) return ours == theirs;
    return ours->sh_addr == theirs->sh_addr && ours->sh_size == theirs->sh_size;
  });
}

// Looks where gdb looks.
bool open_debug_file(ElfFile& debug, const Module& module, const ElfFile& file, const LoadedImage& image) {
  const auto found = [&](const Path& path) {
    return debug.open(path.c_str()) && is_debug_file_of(debug, file, image);
  };
  const std::string_view id = module.build_id;
  if (id.size() > 2 && found(Path(kDebugRoot)
                                 .add("/.build-id/")
                                 .add(id.substr(0, 2))
                                 .add("/")
                                 .add(id.substr(2))
                                 .add(".debug"))) {
    return true;
  }
  ElfFile::Buffer buffer;
  const std::string_view link = string_at(file.read(file.section(".gnu_debuglink"), buffer), 0);
  const std::string_view folder = module.path.substr(0, module.path.size() - module.file_name.size());
  return !link.empty() && (found(Path(folder).add(link)) || found(Path(folder).add(".debug/").add(link)) ||
                           found(Path(kDebugRoot).add(folder).add(link)));
}

}  // namespace

SymbolTable find_symbols(const Module& module, const LoadedImage& image) {
  ElfFile file;
  open_loaded_file(file, module, image);
  if (file.has_contents(file.section(".symtab"))) return {file, SectionBytes::Keeping::mapped};
  // The host does not use a debug file, so it must not suffer when that is overwritten.
  ElfFile debug;
  if (open_debug_file(debug, module, file, image)) return {debug, SectionBytes::Keeping::copied};
  return image.exported_symbols();
}

}  // namespace memstat::os
