#pragma once

#include <stdexcept>

namespace memstat {

inline constexpr int kExitOk = 0;
inline constexpr int kExitOverBudget = 1;
inline constexpr int kExitBadInput = 2;

// Ends the command with kExitBadInput. The message names the file or flag and then the cause, as in
// "before.txt: the file is empty". main makes it one printable line.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace memstat
