// The executable and its libraries. Nothing here takes the loader's lock or calls malloc.
// Its user serialises the calls, except to locate_module.
#pragma once

#include <link.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "shim/arch/cpu.hpp"
#include "shim/elf/eh_frame.hpp"
#include "shim/elf/symbol_table.hpp"

namespace memstat::os {

// Where the loader has put a module.
struct Placement {
  Address start = 0;
  Address end = 0;
  const link_map* link = nullptr;
  const void* eh_frame_header = nullptr;

  bool contains(Address address) const { return address - start < end - start; }
  // The file's name without its folder; empty for the executable.
  std::string_view file_name() const;
};

std::optional<Placement> locate_module(Address address);

// A record outlives its library, and serves again if the same file is loaded anew.
struct Module {
  std::uint32_t id = 0;
  bool loaded = false;
  bool is_executable = false;
  Placement placement;
  // What to add to an address in the file.
  Address bias = 0;
  std::string_view path;
  std::string_view file_name;
  std::string_view soname;
  // In hex; empty where there is none.
  std::string_view build_id;
  // Those of the file, of its installed debug file, or at least those that it exports.
  SymbolTable symbols;
  UnwindTables unwind_tables;
  // A hash of its path, and of its build id or else its file's inode, size and time.
  std::uint64_t identity = 0;
  // Among the loaded ones, or those of its bucket that are not.
  Module* next = nullptr;
};

// Null for generated code, or where memory has run out.
Module* module_at(Address address);

// Marks one module that the loader no longer has as unloaded, and gives it. Null once there is none.
Module* take_unloaded_module();

}  // namespace memstat::os
