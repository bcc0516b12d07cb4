// The slots through which a loaded module calls into others. Only inside an OwnScope, and not from an
// allocation hook.
#pragma once

#include <functional>
#include <string_view>

#include "shim/elf/module.hpp"

namespace memstat::os {

struct Import {
  std::string_view name;
  void* target;
  // False for a slot that the loader will fill in at its first call.
  bool is_bound;
};

// Stores what `replacement` gives for each, unless that is null.
void rewrite_imports(const Placement& module, const std::function<void*(const Import&)>& replacement);

// Replaces each variable of the module that has this value.
void rewrite_variables(const Placement& module, const void* value, void* replacement);

// Each is fully loaded, and stays so during its visit. It takes the loader's lock. False where memory has run
// out.
bool for_each_pinned_module(const std::function<void(const Placement&)>& visit) noexcept;

}  // namespace memstat::os
