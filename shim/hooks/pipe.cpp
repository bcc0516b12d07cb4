// libunwind 1.6 opens a pipe as it starts, which our use of it never needs. The host must not find it. Nor
// can we close it: a host that loads the same library later would then use its own files as that pipe.
// Refused, libunwind opens one when it has a use for it.
#include <unistd.h>

#include <cerrno>

#include "shim/hooks/next.hpp"
#include "shim/os/lock.hpp"

namespace memstat::hooks {
namespace {

MEMSTAT_NEXT(pipe2, int(int*, int));

}  // namespace

MEMSTAT_EXPORT int pipe2(int descriptors[2], int flags) noexcept {
  if (!os::inside_memstat) return next_pipe2(descriptors, flags);
  errno = EMFILE;
  return -1;
}

}  // namespace memstat::hooks
