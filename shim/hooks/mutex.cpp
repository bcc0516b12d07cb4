// The release of a mutex. All but a few of the JVM's are only passed on.
#include <pthread.h>

#include "shim/hooks/next.hpp"
#include "shim/hotspot/jit/watch.hpp"
#include "shim/hotspot/shenandoah/regions.hpp"
#include "shim/hotspot/watched_locks.hpp"
#include "shim/libc/libc.hpp"

namespace memstat::hooks {
namespace {

using Unlock = int(pthread_mutex_t*);

[[gnu::noinline]] int unlock_watched(pthread_mutex_t* mutex, Unlock* unlock) noexcept {
  if (!hotspot::watched_locks.vm_operations.holds(mutex)) return hotspot::jit::unlock_watched(mutex, unlock);
  const int result = unlock(mutex);
  hotspot::shenandoah::poll_regions();
  return result;
}

}  // namespace

MEMSTAT_EXPORT int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  // Unlike the other hooks, this one never starts tracking. Its caller can be an allocator that is still
  // setting itself up, and would be re-entered.
  auto* unlock = next::pthread_mutex_unlock.peek();
  if (unlock == nullptr) [[unlikely]] {
    return os::libc_mutex_unlock(mutex);
  }
  if (hotspot::watched_locks.include(mutex)) [[unlikely]] {
    return unlock_watched(mutex, unlock);
  }
  return unlock(mutex);
}

}  // namespace memstat::hooks
