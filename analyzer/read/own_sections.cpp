#include "analyzer/read/own_sections.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

#include "analyzer/read/nmt_cursor.hpp"
#include "report/strings.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

constexpr std::string_view kFirstWords = "memstat report";
constexpr std::string_view kIncomplete = "Incomplete: some memory is missing";
constexpr double kSecond = 1e9;

// Takes a line apart from the left. A part that is not there makes ok() false for good.
class Fields {
 public:
  explicit Fields(std::string_view text) : rest_(text) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return trim(rest_); }

  bool skip_past(std::string_view words) {
    const std::size_t at = rest_.find(words);
    if (at != std::string_view::npos) rest_.remove_prefix(at + words.size());
    return at != std::string_view::npos;
  }

  std::string_view until(std::string_view words) {
    const std::string_view field = rest_.substr(0, rest_.find(words));
    ok_ &= skip_past(words);
    return field;
  }

  std::string_view word() {
    rest_ = rest();
    const std::string_view field = rest_.substr(0, rest_.find(' '));
    rest_.remove_prefix(field.size());
    return field;
  }

  template <class Number = Count>
  Number number() {
    const std::string_view field = word();
    Number value = 0;
    ok_ &= std::from_chars(field.data(), field.data() + field.size(), value).ec == std::errc();
    ok_ &= value >= 0 && static_cast<double>(value) <= static_cast<double>(kMaxAmount);
    return ok_ ? value : 0;
  }

  Bytes size() {
    std::string_view field = word();
    const bool negative = field.starts_with('-');
    const std::optional<Bytes> bytes = parse_size(field.substr(negative ? 1 : 0));
    ok_ &= bytes && *bytes <= kMaxAmount;
    return ok_ ? bytes.value_or(0) * (negative ? -1 : 1) : 0;
  }

  // The reverse of format_duration.
  Nanoseconds duration() {
    static constexpr auto kUnits =
        std::to_array<std::pair<std::string_view, double>>({{"ns", 1},
                                                            {"us", 1e3},
                                                            {"ms", 1e6},
                                                            {"s", kSecond},
                                                            {"m", 60 * kSecond},
                                                            {"h", 3600 * kSecond},
                                                            {"d", 86400 * kSecond}});
    double total = 0;
    for (std::string_view field = word(); ok_ && !field.empty();) {
      double value = 0;
      const char* end =
          std::from_chars(field.data(), field.data() + field.size(), value, std::chars_format::fixed).ptr;
      field.remove_prefix(end - field.data());
      const auto* unit =
          std::ranges::find_if(kUnits, [&](const auto& one) { return field.starts_with(one.first); });
      ok_ &= unit != kUnits.end();
      if (!ok_) break;
      total += value * unit->second;
      field.remove_prefix(unit->first.size());
    }
    ok_ &= total >= 0 && total < 1e18;
    return ok_ ? static_cast<Nanoseconds>(total) : 0;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

void read_dump_line(Fields fields, ProcessInfo& process) {
  const Count number = fields.number();
  fields.skip_past("(");
  const std::string_view trigger = fields.until(") at ");
  const std::string utc(fields.until(", "));
  const Nanoseconds time_ns = fields.duration();
  std::tm parts{};
  if (!fields.ok() || strptime(utc.c_str(), "%Y-%m-%dT%H:%M:%SZ", &parts) == nullptr) return;
  process.dump_number = number;
  process.trigger = enum_named<Trigger>(trigger);
  process.time_ns = time_ns;
  const std::int64_t seconds = std::clamp<std::int64_t>(timegm(&parts), 0, 4'000'000'000);
  process.start_unix_ns = seconds * 1'000'000'000 - time_ns;
}

void read_process_line(Fields fields, Snapshot& snapshot) {
  if (fields.skip_past("Note on ")) {
    Note note{std::string(fields.until(": ")), std::string(fields.rest())};
    if (fields.ok()) snapshot.notes.push_back(std::move(note));
  } else if (fields.skip_past("memstat report of ")) {
    ProcessInfo& process = snapshot.process.emplace();
    process.program = fields.until(", pid ");
    process.pid = fields.number();
    if (fields.skip_past("on")) process.host = fields.rest();
  } else if (snapshot.process && fields.skip_past("JVM: ")) {
    snapshot.process->jvm = fields.rest();
  } else if (snapshot.process && fields.skip_past("Dump ")) {
    read_dump_line(fields, *snapshot.process);
  } else if (snapshot.total_malloc && fields.skip_past("Peak of all malloc:")) {
    if (const Bytes bytes = fields.size(); fields.ok()) snapshot.total_malloc->peak_bytes = bytes;
  } else if (fields.skip_past("Malloc peaks are within")) {
    snapshot.peak_error_bytes = fields.size();
  }
}

void read_compilation(std::string compiler, Fields fields, bool running, Snapshot& snapshot) {
  constexpr std::string_view kOsr = " (OSR)";
  Compilation compilation{.compiler = std::move(compiler), .peak_arena_bytes = fields.size()};
  if (running) compilation.arena_bytes = fields.size();
  compilation.compile_id = fields.number();
  compilation.tier = fields.number<int>();
  compilation.start_ns = fields.duration();
  compilation.duration_ns = fields.duration();
  const std::string_view method = fields.rest();
  compilation.osr = method.ends_with(kOsr);
  compilation.method = method.substr(0, method.size() - (compilation.osr ? kOsr.size() : 0));
  if (fields.ok()) (running ? snapshot.running_compilations : snapshot.compilations).push_back(compilation);
}

void read_queue(std::string compiler, Fields fields, Snapshot& snapshot) {
  CompilerQueue queue{.compiler = std::move(compiler)};
  for (Count* count :
       {&queue.compiler_threads, &queue.queue_size, &queue.peak_queue_size, &queue.added, &queue.removed}) {
    *count = fields.number();
  }
  queue.added_per_second = fields.number<double>();
  queue.removed_per_second = fields.number<double>();
  queue.total_added = fields.number();
  queue.total_removed = fields.number();
  queue.estimated = fields.skip_past("(estimated)");
  if (fields.ok()) snapshot.compiler_queues.push_back(queue);
}

void read_compiler_row(std::string_view section, Fields fields, Snapshot& snapshot) {
  // A logger's prefix can come before the first column.
  std::string compiler;
  do {
    compiler = fields.word();
  } while (!compiler.empty() && compiler != "C1" && compiler != "C2" && compiler != "JVMCI");
  if (compiler.empty()) return;

  if (section.ends_with("compilations")) {
    read_compilation(compiler, fields, section.starts_with("running"), snapshot);
  } else if (section == "compiler queues") {
    read_queue(compiler, fields, snapshot);
  } else {
    CompilerTotals totals{compiler, fields.number(), fields.duration(), fields.size(), fields.size()};
    if (fields.ok()) snapshot.compiler_totals.push_back(totals);
  }
}

void read_resident_row(Fields fields, Resident& resident) {
  Bytes* member = fields.skip_past(" unexplained ") ? &resident.unexplained_bytes
                  : fields.skip_past(" RSS ")       ? &resident.rss_bytes
                                                    : nullptr;
  if (member == nullptr) return;
  if (const Bytes bytes = fields.size(); fields.ok()) *member = bytes;
}

constexpr auto kSections = std::to_array<std::string_view>(
    {"resident memory", "cgroup", "files outside RSS", "class loaders", "thread pools", "Java callers",
     "running compilations", "largest compilations", "compiler totals", "compiler queues", "heap regions"});

std::optional<std::string_view> section_started_by(Fields fields) {
  while (fields.skip_past("memstat ")) {
    for (std::string_view section : kSections) {
      if (fields.rest().starts_with(section)) return section;
    }
  }
  return std::nullopt;
}

}  // namespace

bool starts_own_sections(std::string_view text) {
  // The text can end within these very words.
  if (text.starts_with("memstat") && std::string_view("memstat report of ").starts_with(text)) return true;
  if (!text.starts_with(kFirstWords)) return false;
  text.remove_prefix(kFirstWords.size());
  return text.starts_with(" of ") || text.starts_with('\n') || text.starts_with('\r') ||
         text.starts_with('"');
}

void read_own_sections(std::string_view text, Report& report) {
  Snapshot& snapshot = report.snapshot;
  snapshot.incomplete |= text.find(kIncomplete) != std::string_view::npos;
  report.own_sections = text;

  std::string_view section;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const Fields line(text.substr(0, end));
    // A last line that has no end may have lost some digits.
    if (end == text.size()) break;
    text.remove_prefix(end + 1);
    if (const auto next = section_started_by(line)) {
      section = *next;
    } else if (section.empty()) {
      read_process_line(line, snapshot);
    } else if (section == "resident memory") {
      read_resident_row(line, snapshot.resident);
    } else if (section.find("compil") != std::string_view::npos) {
      read_compiler_row(section, line, snapshot);
    }
  }
}

}  // namespace memstat
