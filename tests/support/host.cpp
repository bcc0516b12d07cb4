#include "tests/support/host.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "analyzer/read/json_reader.hpp"
#include "report/text_writer.hpp"
#include "tests/support/catch.hpp"

namespace memstat::test {

Command with_shim(Command command) {
  std::string& preload = command.environment["LD_PRELOAD"];
  if (preload.find(shim_path().filename()) == std::string::npos) {
    preload = (build_dir() / "tests/checked/libmemstat.so").string() + (preload.empty() ? "" : ":") + preload;
  }
  return command;
}

std::string native_host(const std::string& file_name) {
  return build_dir() / "tests/preload" / file_name;
}

std::optional<std::string> system_library(const std::string& file_name) {
  // scripts/check-platforms has others, for an older glibc.
  if (const char* folder = std::getenv("TEST_LIBRARIES")) {
    if (fs::exists(fs::path(folder) / file_name)) return fs::path(folder) / file_name;
    skip(file_name + " is not in TEST_LIBRARIES");
    return std::nullopt;
  }
  for (const char* folder :
       {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"}) {
    if (fs::exists(fs::path(folder) / file_name)) return fs::path(folder) / file_name;
  }
  skip_unless_ci(file_name + " is not installed");
  return std::nullopt;
}

std::vector<std::string> allocators() {
  std::vector<std::string> preloads = {""};
  for (const char* name : {"libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"}) {
    if (const auto path = system_library(name)) preloads.push_back(*path);
  }
  return preloads;
}

Command after_shell(const std::string& line, Command command) {
  command.arguments.insert(command.arguments.begin(), {"bash", "-c", line + R"(; exec "$@")", "bash"});
  return command;
}

Outcome finish_cleanly(Process& process) {
  Outcome outcome = process.finish();
  CAPTURE(outcome.out, outcome.err);
  CHECK(outcome.status == 0);
  return outcome;
}

fs::path Host::dump_path(int number, const std::string& extension) const {
  return directory() / ("memstat." + std::to_string(pid()) + "." + std::to_string(number) + extension);
}

Bytes Host::rss_bytes() const {
  const std::string totals = read_file("/proc/" + std::to_string(pid()) + "/smaps_rollup");
  return std::stoll(totals.substr(totals.find("Rss:") + 4)) * 1024;
}

Snapshot Host::await_dump(int number) {
  await("dump " + std::to_string(number), [&] { return fs::exists(dump_path(number)); });
  return read_json(read_file(dump_path(number, ".json")));
}

Snapshot Host::dump(int signal_number) {
  signal(signal_number);
  return await_dump(++dumps_);
}

Snapshot Host::dump_at(std::string_view line) {
  await_line(line);
  Snapshot snapshot = dump();
  send();
  return snapshot;
}

Category category(const Snapshot& snapshot, std::string_view name) {
  const auto found = std::ranges::find(snapshot.categories, name, &Category::name);
  return found == snapshot.categories.end() ? Category{.name = std::string(name)} : *found;
}

Site site_in(const Snapshot& snapshot, std::string_view function) {
  for (const Site& site : snapshot.sites) {
    if (!site.frames.empty() && site.frames[0].function.find(function) != std::string::npos) return site;
  }
  throw std::runtime_error("no site in " + std::string(function));
}

Bytes resident_bytes(const Snapshot& snapshot, RowKind kind, std::string_view name) {
  Bytes bytes = 0;
  for (const ResidentRow& row : snapshot.resident.rows) {
    if (row.kind == kind && row.name.find(name) != std::string::npos) bytes += row.bytes;
  }
  return bytes;
}

ThreadPool pool(const Snapshot& snapshot, std::string_view name) {
  const auto found = std::ranges::find(snapshot.thread_pools, name, &ThreadPool::name);
  return found == snapshot.thread_pools.end() ? ThreadPool{} : *found;
}

std::string describe(const Snapshot& snapshot) {
  std::string text;
  write_text(snapshot, {}, [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace memstat::test
