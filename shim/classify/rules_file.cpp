#include "shim/classify/rules_file.hpp"

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>

#include "shim/os/text.hpp"

namespace memstat::classify {
namespace {

constexpr std::size_t kLongestCategoryName = 26;
// toml++ recurses once for each part of a dotted key.
constexpr std::size_t kLongestLineBytes = 1024;

[[noreturn]] void refuse(const toml::node& node, const std::string& cause) {
  throw RulesError(node.source().begin.line, cause);
}

void check_category(const toml::node& node, std::string_view name) {
  const bool is_plain =
      std::ranges::all_of(name, [](char each) { return os::is_letter(each) || each == ' '; });
  if (!is_plain || name.front() < 'A' || name.front() > 'Z' || name.back() == ' ' ||
      os::contains(name, "  ") || name.size() > kLongestCategoryName) {
    refuse(
        node,
        "a category starts with a capital and has up to 26 letters and single spaces, as NMT parsers expect");
  }
  if (name == "Total") refuse(node, "Total is not a category");
}

UserRule read_rule(const toml::table& table) {
  UserRule rule;
  for (const auto& [key, node] : table) {
    const std::string name(key.str());
    std::string* field = name == "category"   ? &rule.category
                         : name == "library"  ? &rule.library
                         : name == "function" ? &rule.function
                                              : nullptr;
    if (field == nullptr)
      refuse(node, "unknown key '" + name + "'; a rule has category, library and function");
    *field = node.value_exact<std::string>().value_or("");
    if (field->empty()) refuse(node, name + " must be text in quotes, and not empty");
    if (field == &rule.category) check_category(node, rule.category);
  }
  if (rule.category.empty()) refuse(table, "this rule has no category");
  if (rule.library.empty() && rule.function.empty()) refuse(table, "this rule needs a library or a function");
  return rule;
}

toml::table parse_toml(std::string_view text) {
  for (std::size_t start = 0, line = 1; start < text.size(); ++line) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    if (end - start > kLongestLineBytes) throw RulesError(line, "a line can have at most 1024 bytes");
    start = end + 1;
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw RulesError(error.source().begin.line, error.description());
  }
}

}  // namespace

RulesError::RulesError(std::size_t line, std::string_view cause)
    : std::runtime_error("line " + std::to_string(line) + ": " + std::string(cause)) {}

std::vector<UserRule> parse_rules(std::string_view text) {
  std::vector<UserRule> rules;
  const toml::table file = parse_toml(text);
  for (const auto& [key, node] : file) {
    if (key != "rule")
      refuse(node, "unknown key '" + std::string(key.str()) + "'; each rule starts with [[rule]]");
    if (!node.is_array_of_tables()) refuse(node, "each rule starts with [[rule]], in double brackets");
    for (const toml::node& table : *node.as_array()) {
      rules.push_back(read_rule(*table.as_table()));
    }
  }
  return rules;
}

}  // namespace memstat::classify
