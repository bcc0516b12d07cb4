#pragma once

#include <span>
#include <string>

#include "analyzer/export/stacks.hpp"

namespace memstat {

// One page that needs no other file. `dumps` are one or more of one process, oldest first.
std::string export_html(std::span<const Snapshot> dumps, Callers callers);

}  // namespace memstat
