#define CATCH_CONFIG_MAIN
#include "tests/support/catch.hpp"

#include <cstdlib>
#include <iostream>

namespace memstat::test {

void skip(std::string_view reason) {
  std::cout << "SKIP: " << reason << '\n' << std::flush;
}

void skip_unless_ci(std::string_view reason) {
  if (std::getenv("CI") != nullptr) FAIL(reason);
  skip(reason);
}

}  // namespace memstat::test
