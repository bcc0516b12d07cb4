#include "shim/runtime/own_thread.hpp"

#include <link.h>
#include <sched.h>
#include <sys/prctl.h>

#include <cerrno>
#include <span>

#include "shim/os/lock.hpp"
#include "shim/os/system.hpp"

namespace memstat::dump {
namespace {

// Dumps run on a stack of their own.
constexpr std::size_t kStackBytes = 256 << 10;
constexpr time_t kPatienceSeconds = 10;

constinit std::size_t storage_bytes = 0;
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

void OwnThread::measure_thread_storage() {
  storage_bytes = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void*) {
        for (const Elf64_Phdr& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (segment.p_type == PT_TLS) storage_bytes += segment.p_memsz + 2 * segment.p_align;
        }
        return 0;
      },
      nullptr);
}

int OwnThread::start(const char* name, void (*work)()) {
  name_ = name;
  work_ = work;
  if (!stack_) stack_.emplace(os::page_ceiling(kStackBytes + storage_bytes));
  if (!stack_->reserve()) return ENOMEM;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack_->base(), stack_->bytes());
  // Inside an OwnScope this only forwards, and the thread inherits our blocked signals.
  const int error = pthread_create(&thread_, &attributes, run, this);
  pthread_attr_destroy(&attributes);
  return error;
}

bool OwnThread::join() {
  const timespec deadline{os::clock_ns(CLOCK_REALTIME) / kSecondNs + kPatienceSeconds, 0};
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  const int error = pthread_timedjoin_np(thread_, nullptr, &deadline);
  pthread_setcancelstate(cancel_state, nullptr);
  if (error != 0) return false;
  // A thread can be joined a moment before it has left the process.
  while (os::system_call(SYS_tgkill, os::system_call(SYS_getpid), id_.load(), 0) == 0) {
    sched_yield();
  }
  return true;
}

}  // namespace memstat::dump
