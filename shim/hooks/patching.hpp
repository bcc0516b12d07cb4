// Puts hooks into the libraries' tables of imports, where the loader has not bound them to us. No code is
// changed.
#pragma once

#include <string_view>

#include "shim/elf/module.hpp"
#include "shim/hooks/next.hpp"

namespace memstat::hooks {

// Null where there is none that hides a definition.
const Hook* hook_named(std::string_view name);
// The hook of that name that hides this very definition, or null.
const Hook* hook_for(std::string_view name, const void* definition);

bool is_patched_in(const Hook& hook);

// These two take the loader's lock. The first patches all that is loaded, and is called once.
void start_patching();
void patch_new_modules();

// For a function that the module has looked up earlier, and keeps in a variable.
void patch_stored_pointer(const os::Placement& module, const Hook& hook);

}  // namespace memstat::hooks
