#pragma once

#include "shim/elf/loaded_image.hpp"
#include "shim/elf/module.hpp"

namespace memstat::os {

// The best symbols to be had: the file's own, those of its installed debug file, or the exported ones.
SymbolTable find_symbols(const Module& module, const LoadedImage& image);

}  // namespace memstat::os
