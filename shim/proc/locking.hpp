#pragma once

namespace memstat::os {

// Does what mlockall would do in a process without our memory, which it would otherwise make resident and
// count against RLIMIT_MEMLOCK. False where the plain call must be made, if only for its error.
bool lock_all_but_our_own(int flags) noexcept;

}  // namespace memstat::os
