#include "analyzer/compare/budget.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "analyzer/compare/names.hpp"
#include "analyzer/error.hpp"
#include "analyzer/read/input.hpp"
#include "report/category_names.hpp"
#include "report/strings.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

// The parser bounds the nesting of values, but not that of dotted keys.
constexpr std::ptrdiff_t kMaxDotsInLine = 64;
constexpr int kBudgetVersion = 1;

class BudgetReader {
 public:
  explicit BudgetReader(std::string name) : name_(std::move(name)) {}

  Budget read(const toml::table& root) {
    if (const toml::node* version = root.get("format_version");
        version && version->value_exact<std::int64_t>() != kBudgetVersion) {
      fail(*version, fmt::format("this memstat reads format_version {}{}", kBudgetVersion,
                                 version->is_integer() ? "" : ", as a whole number without quotes"));
    }
    check_keys(root, {"format_version", "limit", "ignore", "compilation"});
    for (const toml::table* table : tables(root, "limit")) {
      read_limit(*table);
    }
    for (const toml::table* table : tables(root, "ignore")) {
      check_keys(*table, {"site", "category", "reason"});
      budget_.ignored_sites.push_back(
          {text(*table, "site"), text(*table, "category", "*"), text(*table, "reason")});
    }
    for (const toml::table* table : tables(root, "compilation")) {
      check_keys(*table, {"max_peak"});
      if (budget_.compilation) fail(*table, "a second limit on compilations");
      budget_.compilation = {amount(required(*table, "max_peak"), "max_peak", Measure::committed),
                             origin(*table)};
    }
    return std::move(budget_);
  }

 private:
  std::string origin(const toml::node& node) const {
    return fmt::format("{}: line {}", name_, node.source().begin.line);
  }

  [[noreturn]] void fail(const toml::node& node, std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", origin(node), cause));
  }

  void check_keys(const toml::table& table, const std::vector<std::string>& keys) const {
    for (const auto& [key, node] : table) {
      if (std::ranges::find(keys, key.str()) != keys.end()) continue;
      throw InputError(fmt::format("{}: line {}: unknown key \"{:.100}\"; did you mean \"{}\"?", name_,
                                   key.source().begin.line, key.str(), nearest_name(key.str(), keys)));
    }
  }

  // Takes [name] and [[name]] alike.
  std::vector<const toml::table*> tables(const toml::table& root, std::string_view key) const {
    const toml::node* node = root.get(key);
    if (node == nullptr) return {};
    if (node->is_table()) return {node->as_table()};
    if (!node->is_array_of_tables()) fail(*node, fmt::format("write each as a table under [[{}]]", key));
    std::vector<const toml::table*> found;
    for (const toml::node& element : *node->as_array()) {
      found.push_back(element.as_table());
    }
    return found;
  }

  const toml::node& required(const toml::table& table, std::string_view key) const {
    const toml::node* node = table.get(key);
    if (node == nullptr) fail(table, fmt::format("\"{}\" is missing", key));
    return *node;
  }

  std::string text(const toml::table& table, std::string_view key, std::string_view absent = {}) const {
    if (!absent.empty() && !table.contains(key)) return std::string(absent);
    const toml::node& node = required(table, key);
    const std::string_view value = trim(node.value_or(std::string_view()));
    if (value.empty()) fail(node, fmt::format("{} must be some text in quotes", key));
    // It looks like a space, so an optional category would never match and nobody would see why.
    if (key != "reason" && value.find("\u00a0") != std::string_view::npos) {
      fail(node, fmt::format("{} holds a no-break space; type a plain one", key));
    }
    return std::string(value);
  }

  bool flag(const toml::table& table, std::string_view key) const {
    const toml::node* node = table.get(key);
    if (node != nullptr && !node->is_boolean()) fail(*node, fmt::format("{} must be true or false", key));
    return node != nullptr && node->value_or(false);
  }

  std::int64_t amount(const toml::node& node, std::string_view key, Measure measure) const {
    std::optional<std::int64_t> value = node.value_exact<std::int64_t>();
    const std::string_view words = node.value_or(std::string_view());
    const bool digits_only = words.find_first_not_of("0123456789") == std::string_view::npos;
    if (!value && (is_in_bytes(measure) || digits_only)) value = parse_size(words);
    if (value && *value >= 0) return *value;
    fail(node, fmt::format("{} must be {}{}", key,
                           is_in_bytes(measure) ? "a size such as \"10MB\"" : "a whole number",
                           key == key_of(Bound::growth) ? " or a percentage such as \"5%\"" : ""));
  }

  Measure measure(const toml::table& table) const {
    const auto* found = std::ranges::find(kMeasureNames, lowercase(text(table, "measure", "committed")));
    if (found == kMeasureNames.end()) {
      fail(required(table, "measure"),
           fmt::format("measure must be one of {}", fmt::join(kMeasureNames, ", ")));
    }
    return static_cast<Measure>(found - kMeasureNames.begin());
  }

  void read_limit(const toml::table& table) {
    check_keys(table, {"category", "measure", "max_growth", "tolerance", "max", "max_peak", "optional",
                       "include_volatile"});
    const Limit common{.category = text(table, "category"),
                       .measure = measure(table),
                       .optional = flag(table, "optional"),
                       .include_volatile = flag(table, "include_volatile")};
    if (common.measure == Measure::threads && !matches(kTotal, common.category) &&
        !matches(category::kThread, common.category)) {
      fail(table, "only Thread and Total have threads");
    }
    const std::size_t count_before = budget_.limits.size();
    bool has_percent = false;
    for (const Bound bound : {Bound::growth, Bound::size, Bound::peak}) {
      const toml::node* node = table.get(key_of(bound));
      if (node == nullptr) continue;
      if (bound == Bound::peak && common.measure != Measure::committed)
        fail(*node, "only committed bytes have a peak");
      Limit& limit = budget_.limits.emplace_back(common);
      limit.bound = bound;
      limit.origin = origin(*node);
      if (bound == Bound::growth) limit.percent = parse_percent(node->value_or(std::string_view()));
      has_percent |= limit.percent.has_value();
      if (!limit.percent) {
        limit.amount = amount(*node, key_of(bound), limit.measure);
      } else if (const toml::node* tolerance = table.get("tolerance")) {
        limit.amount = amount(*tolerance, "tolerance", limit.measure);
      }
    }
    if (budget_.limits.size() == count_before) fail(table, "the limit needs max_growth, max or max_peak");
    if (table.contains("tolerance") && !has_percent) fail(table, "tolerance needs a max_growth in percent");
  }

  std::string name_;
  Budget budget_;
};

void check_nesting(std::string_view toml, const std::string& name) {
  for (std::size_t number = 1; !toml.empty(); ++number) {
    const std::string_view line = toml.substr(0, toml.find('\n'));
    if (!trim(line).starts_with('#') && std::ranges::count(line, '.') > kMaxDotsInLine) {
      throw InputError(fmt::format("{}: line {}: more than {} dots, as in keys nested that deep", name,
                                   number, kMaxDotsInLine));
    }
    toml.remove_prefix(std::min(line.size() + 1, toml.size()));
  }
}

}  // namespace

Limit parse_max_growth(std::string_view flag_value) {
  Limit limit{
      .include_volatile = true, .from_flag = true, .origin = fmt::format("--max-growth {}", flag_value)};
  const std::size_t equals = flag_value.rfind('=');
  limit.category = trim(flag_value.substr(0, equals));
  if (equals == std::string_view::npos || limit.category.empty()) {
    throw InputError(limit.origin + ": expected NAME=SIZE or NAME=PERCENT, as in Zlib=10MB or Total=5%");
  }
  const std::string_view value = flag_value.substr(equals + 1);
  const std::optional<Bytes> bytes = parse_size(value);
  limit.amount = bytes.value_or(0);
  limit.percent = parse_percent(value);
  if (!bytes && !limit.percent) {
    throw InputError(fmt::format("{}: \"{}\" is neither a size such as 10MB nor a percentage such as 5%",
                                 limit.origin, value));
  }
  return limit;
}

Budget parse_limits(std::string_view toml, const std::string& name) {
  check_nesting(toml, name);
  try {
    return BudgetReader(name).read(toml::parse(toml));
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}: line {}: not valid TOML: {} (sizes and names go in straight quotes)",
                                 name, error.source().begin.line, error.description()));
  }
}

Budget parse_budget(std::string_view toml, const std::string& name) {
  if (trim(toml).empty()) throw InputError(name + ": the file is empty");
  Budget budget = parse_limits(toml, name);
  if (budget.empty()) throw InputError(name + ": the budget has no [[limit]], so it could never fail");
  return budget;
}

Budget load_budget(const std::string& path) {
  return parse_budget(read_input(path, kMaxBudgetBytes), input_name(path));
}

}  // namespace memstat
