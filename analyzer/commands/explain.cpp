#include "analyzer/commands/explain.hpp"

#include <algorithm>

#include "analyzer/commands/report_flags.hpp"
#include "analyzer/error.hpp"
#include "analyzer/explain/output.hpp"
#include "analyzer/export/series.hpp"

namespace memstat {

int explain_command(const ExplainOptions& options) {
  if (std::ranges::count(options.files, "-") > 1)
    throw InputError("-: standard input can be only one of the files");
  const DumpSeries dumps = load_one_series(options.files);
  const auto write = options.format == "json" ? write_findings_json : write_findings_text;
  write(dumps, explain(dumps), print_piece);
  return kExitOk;
}

}  // namespace memstat
