#pragma once

#include <string>

namespace memstat {

// Undoes what terminals, loggers and ticket systems put inside a report's lines: colour codes, string
// escapes, HTML entities, quoted-printable and typographic characters. An escaped line break becomes '\r', so
// that lines keep their numbers.
void clean_pasted_text(std::string& text);

}  // namespace memstat
