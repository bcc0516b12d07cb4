// Reports as text, for the tests of reading and comparing.
#pragma once

#include <string>

#include "report/text_writer.hpp"
#include "tests/support/files.hpp"

namespace memstat::test {

// Real output of a JDK, as in "jdk21/summary-after.txt".
std::string nmt_fixture_path(const std::string& name);
std::string nmt_fixture(const std::string& name);

std::string text_of(const Snapshot& snapshot, const TextStyle& style = {});
std::string json_of(const Snapshot& snapshot);
std::string replaced(std::string text, std::string_view from, std::string_view to);

// Adds blocks to the category, the totals and a site in `function`, each of which is made if need be.
void add_blocks(Snapshot& snapshot, const std::string& category, const std::string& function, Bytes bytes,
                Count count = 1);

}  // namespace memstat::test
