// What the shim writes to the host's standard error. Only inside an OwnScope, and never from an allocation
// hook.
#pragma once

#include <string_view>

#include "report/settings.hpp"

namespace memstat::dump {

void open_log(LogLevel level);

// One line, as "memstat: warning: ...".
void log(LogLevel level, std::string_view message);

// False where the text was dropped: the descriptor now belongs to something else, or nobody reads it.
bool print(std::string_view text);

}  // namespace memstat::dump
