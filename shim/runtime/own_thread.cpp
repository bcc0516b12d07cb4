#include "shim/runtime/own_thread.hpp"

#include <sched.h>
#include <sys/prctl.h>

#include "shim/os/lock.hpp"
#include "shim/os/system.hpp"

namespace memstat::dump {
namespace {

// Dumps run on a stack of their own, but the host's static TLS comes out of this one.
constexpr std::size_t kStackBytes = 1 << 20;

[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_own_thread = false;

}  // namespace

bool OwnThread::is_current() {
  return is_own_thread;
}

void* OwnThread::run(void* self) {
  const os::OwnScope scope;
  auto& thread = *static_cast<OwnThread*>(self);
  is_own_thread = true;
  thread.id_ = os::system_call(SYS_gettid);
  os::system_call(SYS_prctl, PR_SET_NAME, thread.name_);
  thread.work_();
  return nullptr;
}

bool OwnThread::start(const char* name, void (*work)()) {
  name_ = name;
  work_ = work;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  // Inside an OwnScope this only forwards, and the thread inherits our blocked signals.
  const int error = pthread_create(&thread_, &attributes, run, this);
  pthread_attr_destroy(&attributes);
  return error == 0;
}

void OwnThread::join() {
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_join(thread_, nullptr);
  pthread_setcancelstate(cancel_state, nullptr);
  // A thread can be joined a moment before it has left the process.
  while (os::system_call(SYS_tgkill, os::system_call(SYS_getpid), id_.load(), 0) == 0) {
    sched_yield();
  }
}

}  // namespace memstat::dump
