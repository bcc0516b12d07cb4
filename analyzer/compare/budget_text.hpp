// Tells what was learnt in a budget file from what a person wrote. A learnt table has a checksum of its keys
// in a comment, so that one which has been edited counts as the person's.
#pragma once

#include <string>
#include <string_view>

namespace memstat {

std::string learnt_comment(std::string_view line);
std::string learnt_table(std::string_view header, std::string_view keys, std::string_view remark);

// The file without its learnt comments and unedited learnt tables.
std::string hand_written_part(std::string_view toml);

// A whole file.
std::string join_budget(std::string_view hand_written, std::string_view learnt);

}  // namespace memstat
