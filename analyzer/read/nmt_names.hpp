// The names of categories, however they were wrapped, marked up or capitalised.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "analyzer/read/nmt_tokens.hpp"

namespace memstat {

using Names = std::set<std::string, std::less<>>;

struct HeadName {
  // Empty where no name stands before the parenthesis.
  std::string text;
  // It may be a part of the true name, or more than that.
  bool is_doubtful = false;
};

// `before` is the text between the previous item and a head's parenthesis, and `earlier` the report's
// categories so far.
HeadName head_name(Tokens before, const Names& earlier);

// The name in a call site's label or in a line of the memory map. `plain` is as from Tokens::plain.
std::string label_name(std::string_view plain);

// Whether one name could be the other with a slip, or with words lost or added.
bool resembles(std::string_view first, std::string_view second);

}  // namespace memstat
