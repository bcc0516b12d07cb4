// Brings a C++ runtime into a C program.
#include <pthread.h>

#include <cstdint>
#include <memory>
#include <stdexcept>

#include "../steps.h"

extern "C" void throw_and_catch() {
  try {
    throw std::runtime_error("thrown");
  } catch (const std::exception& error) {
    EXPECT(error.what()[0] == 't');
  }
}

extern "C" void catch_bad_alloc() {
  const volatile std::size_t too_much = SIZE_MAX / 4;
  try {
    operator delete(operator new(too_much));
  } catch (const std::bad_alloc&) {
    return;
  }
  EXPECT(false);
}

extern "C" void* exit_thread(void* destroyed) {
  const std::shared_ptr<bool> on_exit(static_cast<bool*>(destroyed), [](bool* flag) { *flag = true; });
  pthread_exit(nullptr);
}
