#include "analyzer/commands/explain.hpp"

#include <algorithm>
#include <iterator>

#include "analyzer/commands/report_flags.hpp"
#include "analyzer/error.hpp"
#include "analyzer/explain/output.hpp"
#include "analyzer/export/series.hpp"
#include "report/strings.hpp"

namespace memstat {
namespace {

// Takes "com.shop.*", "com.shop." and "com/shop" for "com.shop".
std::string package_named(const std::string& typed) {
  std::string name(trim(typed));
  std::ranges::replace(name, '/', '.');
  name.erase(name.find_last_not_of(".*") + 1);
  if (name.empty() || name.find_first_of("* \t") != std::string::npos) {
    throw InputError("--app-package: \"" + typed +
                     "\" is not a package or a class, such as com.example.shop");
  }
  return name;
}

}  // namespace

void print_explanation(std::span<const Snapshot> dumps, const ExplainOptions& options) {
  ExplainSettings settings;
  std::ranges::transform(options.app_packages, std::back_inserter(settings.app_packages), package_named);
  const Explanation explanation = explain(dumps, settings);
  if (options.format == "json") return write_explanation_json(explanation, print_piece);
  write_explanation_text(dumps, explanation, options.all_frames ? Frames::all : Frames::around_own,
                         print_piece);
}

int explain_command(const ExplainOptions& options) {
  if (std::ranges::count(options.files, "-") > 1)
    throw InputError("-: standard input can be only one of the files");
  print_explanation(load_one_series(options.files), options);
  return kExitOk;
}

}  // namespace memstat
