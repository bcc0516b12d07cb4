#include "analyzer/commands/export.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "analyzer/error.hpp"
#include "analyzer/export/folded.hpp"
#include "analyzer/export/html.hpp"
#include "analyzer/export/jfr.hpp"
#include "analyzer/export/pprof.hpp"
#include "analyzer/export/series.hpp"
#include "analyzer/warn.hpp"
#include "report/prometheus_writer.hpp"

namespace memstat {
namespace {

namespace fs = std::filesystem;

// For the formats that show one moment: adding up two dumps of a process would count its memory twice.
std::vector<Snapshot> latest_dumps(const ExportOptions& options) {
  std::vector<Snapshot> latest;
  std::size_t passed_over = 0;
  for (DumpSeries& series : load_series(options.files)) {
    passed_over += series.size() - 1;
    latest.push_back(std::move(series.back()));
  }
  if (passed_over > 0) {
    warn(fmt::format("{} shows one moment, so only the latest dump of a process is used", options.format));
  }
  return latest;
}

Callers callers_of(const ExportOptions& options) {
  return options.native ? Callers::native : Callers::java_where_known;
}

std::string make_html(const ExportOptions& options) {
  return export_html(load_one_series(options.files), callers_of(options));
}

std::string make_jfr(const ExportOptions& options) {
  return export_jfr(load_timed_series(options.files));
}

std::string make_pprof(const ExportOptions& options) {
  std::vector<Snapshot> dumps = latest_dumps(options);
  const auto& process = dumps.back().process;
  return export_pprof(live_stacks(dumps, callers_of(options)), process ? unix_time_ns(*process) : 0);
}

std::string make_folded(const ExportOptions& options) {
  return export_folded(live_stacks(latest_dumps(options), callers_of(options)));
}

std::string make_prometheus(const ExportOptions& options) {
  std::vector<Snapshot> dumps = latest_dumps(options);
  std::vector<MetricSource> sources;
  for (const Snapshot& dump : dumps) {
    std::string label = dump.process ? fmt::format("{}@{}", dump.process->pid, dump.process->host) : "nmt";
    if (std::ranges::count(sources, label, &MetricSource::process) > 0) {
      throw InputError(
          fmt::format("the dumps are of two runs of {}, which would get the same labels", label));
    }
    sources.push_back({dumps.size() > 1 ? label : "", dump});
  }
  std::string text;
  write_prometheus(sources, [&](std::string_view piece) { text += piece; });
  return text;
}

struct Format {
  std::string_view name;
  bool is_binary;
  std::string (*make)(const ExportOptions&);
};

constexpr Format kFormats[] = {
    {"html", false, make_html},
    {"jfr", true, make_jfr},
    {"pprof", true, make_pprof},
    {"folded", false, make_folded},
    {"prometheus", false, make_prometheus},
};

// A file is renamed into place, so that node_exporter never reads half of one. A device, pipe or link is
// written through.
void write_output(const std::string& path, std::string_view content) {
  std::error_code unknown;
  fs::file_status status = fs::symlink_status(path, unknown);
  bool in_place = fs::exists(status) && !fs::is_regular_file(status);
  std::string written = in_place ? path : fmt::format("{}.{}.tmp", path, getpid());

  std::ofstream file(written, std::ios::binary);
  file << content;
  file.close();
  if (file && (in_place || std::rename(written.c_str(), path.c_str()) == 0)) return;
  std::string cause = std::strerror(errno);
  if (!in_place) std::remove(written.c_str());
  throw InputError(fmt::format("{}: {}", path, cause));
}

}  // namespace

std::vector<std::string> export_formats() {
  std::vector<std::string> names(std::size(kFormats));
  std::ranges::transform(kFormats, names.begin(), &Format::name);
  return names;
}

int export_command(const ExportOptions& options) {
  const Format* format = std::ranges::find(kFormats, options.format, &Format::name);
  if (format == std::end(kFormats)) throw InputError("--format: there is no " + options.format);
  bool to_stdout = options.output == "-";
  if (to_stdout && format->is_binary && isatty(STDOUT_FILENO) != 0) {
    throw InputError(fmt::format("--format {} is binary: name a file with -o", format->name));
  }
  for (const std::string& file : options.files) {
    std::error_code absent;
    if (fs::equivalent(file, options.output, absent))
      throw InputError(fmt::format("-o {}: that is one of the dumps", file));
  }

  std::string content = format->make(options);
  if (to_stdout) {
    std::fwrite(content.data(), 1, content.size(), stdout);
  } else {
    write_output(options.output, content);
  }
  return kExitOk;
}

}  // namespace memstat
