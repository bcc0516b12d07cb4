#pragma once

#include <functional>

namespace memstat::os {

// Runs `work`, which must not throw, where it can open files even if the host has used up its descriptors.
// What it leaves open is then lost. Only inside an OwnScope, with at least 256 KB of stack to spare.
void run_with_free_descriptors(const std::function<void()>& work);

}  // namespace memstat::os
