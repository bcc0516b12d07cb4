// The C library of the native hosts. scripts/check-platforms can build them for musl.
#pragma once

#include <cstdlib>

#include "report/usage.hpp"

namespace memstat::test {

inline bool on_musl() {
  return std::getenv("TEST_MUSL") != nullptr;
}

// musl adds to each stack what its thread-local storage leaves of a page.
inline bool are_stacks_of(Bytes bytes, Count threads, Bytes asked_bytes) {
  const Bytes added_bytes = bytes - threads * asked_bytes;
  return on_musl() ? added_bytes >= 0 && added_bytes < threads * 4096 : added_bytes == 0;
}

}  // namespace memstat::test
