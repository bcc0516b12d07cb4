#include "analyzer/read/own_sections.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#include "analyzer/read/line_fields.hpp"

namespace memstat {
namespace {

constexpr std::string_view kFirstWords = "memstat report";
constexpr std::string_view kIncomplete = "Incomplete: some memory is missing";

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

// The size after the label, if the line has both. The rest of the line is then left in `fields`.
std::optional<Bytes> size_after(const std::string& label, Fields& fields) {
  Fields rest = fields;
  if (!rest.skip_past(" " + label + " ")) return std::nullopt;
  const Bytes bytes = rest.size();
  if (!rest.ok()) return std::nullopt;
  fields = rest;
  return bytes;
}

void read_resident_row(Fields fields, Resident& resident) {
  constexpr std::string_view kDeleted = " (deleted)";
  for (const char* kind : names_of(RowKind())) {
    const std::optional<Bytes> bytes = size_after(kind, fields);
    if (!bytes) continue;
    const std::string_view name = fields.rest();
    const bool deleted = name.ends_with(kDeleted);
    return resident.rows.push_back(
        {.kind = enum_named<RowKind>(kind),
         .name = std::string(name.substr(0, name.size() - (deleted ? kDeleted.size() : 0))),
         .bytes = *bytes,
         .deleted = deleted});
  }
  if (const auto bytes = size_after("smaller", fields))
    resident.rows.push_back({.name = "smaller", .bytes = *bytes});
  if (const auto bytes = size_after("unexplained", fields)) resident.unexplained_bytes = *bytes;
  if (const auto bytes = size_after("RSS", fields)) resident.rss_bytes = *bytes;
  if (const auto bytes = size_after("Swapped out:", fields)) resident.swap_bytes = bytes;
  if (fields.skip_past(" Allocator: ")) resident.allocator = fields.rest().substr(0, fields.rest().find(','));
}

// A container's log may be all that is left of it.
void read_cgroup_row(Fields fields, Cgroup& cgroup, Snapshot& snapshot) {
  const auto read = [&](const char* label, auto& member) {
    const std::optional<Bytes> bytes = size_after(label, fields);
    if (bytes) member = bytes.value_or(0);
    return bytes.has_value();
  };
  read("this process", cgroup.process_bytes);
  read("other processes", cgroup.other_processes_bytes);
  read("page cache", cgroup.page_cache_bytes);
  read("shared memory", cgroup.shared_memory_bytes);
  read("kernel", cgroup.kernel_bytes);
  read("reclaimable:", cgroup.reclaimable_slab_bytes);
  const bool is_whole = read("charged", cgroup.charge_bytes) || snapshot.cgroup;
  read("limit of", cgroup.limit_bytes);
  read("Working set:", cgroup.working_set_bytes);
  read("Cannot be dropped:", cgroup.unreclaimable_bytes);
  read("memory.high:", cgroup.high_bytes);
  read("In swap:", cgroup.swap_bytes);
  read("Swap left:", cgroup.swap_left_bytes);
  if (const auto bytes = size_after("Maximum heap:", fields))
    snapshot.jvm_sizing = {.max_heap_bytes = *bytes};
  if (is_whole) snapshot.cgroup = cgroup;
}

void read_files_row(Fields fields, Snapshot& snapshot) {
  constexpr std::string_view kOnDisk = ", on disk";
  const auto add_group = [&](Bytes bytes, std::vector<FileGroup>& groups) {
    FileGroup files{.count = fields.number(), .bytes = bytes};
    fields.until("in ");
    files.folder = fields.until(", such as ");
    files.in_memory = !fields.rest().ends_with(kOnDisk);
    files.example = fields.rest().substr(0, fields.rest().size() - (files.in_memory ? 0 : kOnDisk.size()));
    if (fields.ok()) groups.push_back(std::move(files));
  };
  if (const auto bytes = size_after("deleted, open", fields))
    return add_group(*bytes, snapshot.deleted_files);
  if (const auto bytes = size_after("tmpfs", fields)) {
    return snapshot.tmpfs_mounts.push_back({std::string(fields.rest()), *bytes});
  }
  if (const auto bytes = size_after("files", fields); bytes && !snapshot.tmpfs_mounts.empty()) {
    add_group(*bytes, snapshot.tmpfs_mounts.back().folders);
  }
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
  // It counts only once the charge has been read.
  Cgroup cgroup{.version = text.find("memstat cgroup (v1)") == std::string_view::npos ? 2 : 1};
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
    } else if (section == "cgroup") {
      read_cgroup_row(line, cgroup, snapshot);
    } else if (section == "files outside RSS") {
      read_files_row(line, snapshot);
    } else if (section.find("compil") != std::string_view::npos) {
      read_compiler_row(section, line, snapshot);
    }
  }
}

}  // namespace memstat
