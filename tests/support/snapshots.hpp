#pragma once

#include <string>

#include "report/snapshot.hpp"

namespace memstat::test {

// Text that would break out of a page, a label, a folded line, an NMT report or a terminal.
inline constexpr const char* kAwkwardName =
    "</script>\"a\\b\";c\n-  Fake (reserved=9KB, committed=9KB)\x1b[2J";

// A small JVM's dump, with something in every part. `name` is given to a thread pool, a symbol, a method and
// a file.
Snapshot example_snapshot(const std::string& name = "example");

// The sum of the bytes in folded stacks.
Bytes folded_total(const std::string& folded);

}  // namespace memstat::test
