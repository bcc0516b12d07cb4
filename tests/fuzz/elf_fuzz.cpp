// libFuzzer's target: any bytes, read as an ELF file and as unwind tables, give no fault and no hang.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>

#include "shim/elf/eh_frame.hpp"
#include "shim/elf/symbol_table.hpp"
#include "shim/os/system.hpp"

namespace {

namespace os = memstat::os;

void read_as_tables(os::Span bytes) {
  const os::UnwindTables tables{bytes.start, bytes};
  const std::span<const os::FrameIndexEntry> index = os::frame_index(tables);
  for (const os::FrameIndexEntry& entry : index.first(std::min<std::size_t>(index.size(), 64))) {
    for (const os::Address offset : {1, 9, 300}) {
      os::read_common_rule(tables.header + entry.function + offset, tables);
    }
  }
}

void read_as_file(const char* path, os::SectionBytes::Keeping keeping) {
  os::ElfFile file;
  if (!file.open(path)) return;
  os::ElfFile::Buffer buffer;
  file.build_id(buffer);
  file.program_headers(buffer);
  os::string_at(file.read(file.section(".gnu_debuglink"), buffer), 0);
  os::SymbolTable symbols(file, keeping);
  constexpr std::array<std::string_view, 1> kPrefixes = {"allocate"};
  symbols.for_each_starting_with(kPrefixes, [&](std::size_t, const os::Symbol& symbol) {
    if (!symbol.name.starts_with(kPrefixes[0])) std::abort();
  });
  for (const os::Address address : {0x1100, 0x1130, 0x7fffff}) {
    const os::Symbol symbol = symbols.function_at(address);
    if (!symbol.name.empty() && address - symbol.start >= symbol.size) std::abort();
  }
  symbols.close();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size)) std::abort();
  read_as_tables({os::address_of(data), os::address_of(data) + size});
  for (const auto keeping : {os::SectionBytes::Keeping::mapped, os::SectionBytes::Keeping::copied}) {
    read_as_file(("/proc/self/fd/" + std::to_string(file)).c_str(), keeping);
  }
  return 0;
}
