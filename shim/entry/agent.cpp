// The library's start as an agent, in a JVM that is running. report/agent_request.hpp has the protocol.
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <stdexcept>
#include <utility>

#include "report/agent_request.hpp"
#include "report/json_writer.hpp"
#include "report/units.hpp"
#include "shim/classify/frames.hpp"
#include "shim/classify/jvm.hpp"
#include "shim/dump/dump.hpp"
#include "shim/entry/start.hpp"
#include "shim/hooks/patching.hpp"
#include "shim/hooks/threads.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"
#include "shim/past/blocks.hpp"
#include "shim/past/mappings.hpp"
#include "shim/past/room.hpp"
#include "shim/proc/proc.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/own_thread.hpp"
#include "shim/snapshot/resident.hpp"
#include "shim/snapshot/snapshot_builder.hpp"
#include "shim/track/losses.hpp"
#include "shim/triggers/reporter.hpp"

namespace memstat::entry {
namespace {

using Keeping = past::EarlierBlocks::Keeping;

struct Request {
  std::string action;
  std::map<std::string, std::string, std::less<>> variables;
};

Request parse_request(std::string_view text) {
  Request request{std::string(os::take_word(text, '\0'))};
  while (!text.empty()) {
    std::string_view value = os::take_word(text, '\0');
    const std::string name(os::take_word(value, '='));
    request.variables[name] = value;
  }
  return request;
}

// A dump's times count from the process's start, so that two inspections are of one process.
void date_from_process_start() {
  constexpr int kStartTimeField = 22;
  if (const auto ticks = os::read_stat_field("/proc/self/stat", kStartTimeField)) {
    const Nanoseconds age_ns = os::clock_ns(CLOCK_BOOTTIME) - *ticks * (kSecondNs / sysconf(_SC_CLK_TCK));
    os::start_ns = os::clock_ns() - std::max<Nanoseconds>(age_ns, 0);
  }
}

// `in_jvm` is an address in libjvm.
void prepare(const Request& request, os::Address in_jvm) {
  classify::run_classifier([&] {
    if (os::Module* module = os::module_at(in_jvm)) classify::jvm::is_part(*module);
  });
  if (hotspot::libjvm() == nullptr || !hotspot::libjvm()->is_hotspot())
    throw std::runtime_error("this JVM is not HotSpot");
  dump::OwnThread::measure_thread_storage();
  if (!track::came_late.exchange(true)) date_from_process_start();
  dump::load_agent_config([&](const char* name) -> const char* {
    const auto found = request.variables.find(name);
    return found == request.variables.end() ? nullptr : found->second.c_str();
  });
}

Nanoseconds holders_budget_ns() {
  return std::chrono::nanoseconds(dump::config().settings.holders_budget).count();
}

void erase_peaks(Snapshot& snapshot) {
  const auto erase = [](Blocks& blocks) { blocks = {blocks.bytes, blocks.count}; };
  erase(*snapshot.total_malloc);
  for (Category& category : snapshot.categories) {
    erase(category.malloc);
    category.mmap.peak_bytes = category.stack.peak_bytes = std::nullopt;
    category.malloc_peak_time_ns = category.mmap_peak_time_ns = std::nullopt;
  }
  for (Site& site : snapshot.sites) {
    site.malloc ? erase(*site.malloc) : site.mmap->peak_bytes.reset();
  }
}

// Nothing of it stays but the library itself.
Snapshot inspect_untracked() {
  past::require_room(Keeping::sums);
  struct Forget {
    ~Forget() {
      past::forget_threads_and_mappings();
      track::forget_peaks();
    }
  } const forget;
  std::vector<Note> notes = {
      {agent::kFeature,
       "nothing was tracked, so peaks and call sites are unknown until `memstat attach`. A block's category "
       "comes from what holds it, and HotSpot's own blocks are all under JVM"}};
  past::adopt_threads_and_mappings(notes);
  // HotSpot allocates for the search, and so uses up free chunks.
  Snapshot undisturbed = dump::build_summary(track::read_counters());
  dump::add_resident(undisturbed);
  past::EarlierBlocks blocks(Keeping::sums);
  Snapshot found = blocks.count(holders_budget_ns());
  Snapshot snapshot = dump::build_snapshot(Trigger::query, dump::ResidentTable::size_only);
  snapshot.resident = std::move(undisturbed.resident);
  std::ranges::copy_if(undisturbed.notes, std::back_inserter(snapshot.notes),
                       [](const Note& note) { return note.feature == feature::kResident; });
  blocks.explain(snapshot.resident);
  erase_peaks(snapshot);
  // The notes on what is tracked from now on do not apply.
  std::erase_if(snapshot.notes, [](const Note& note) { return note.feature == feature::kJavaStacks; });
  snapshot.holders = std::move(found.holders);
  snapshot.buffer_pools = std::move(found.buffer_pools);
  snapshot.holder_search = found.holder_search;
  notes.insert(notes.end(), found.notes.begin(), found.notes.end());
  snapshot.notes.insert(snapshot.notes.begin(), notes.begin(), notes.end());
  return snapshot;
}

Snapshot inspect_tracked() {
  Snapshot snapshot = dump::build_snapshot(Trigger::query);
  dump::add_holders(snapshot, true);
  return snapshot;
}

void adopt_the_past() {
  past::require_room(Keeping::records);
  std::vector<Note> notes = {
      {agent::kFeature,
       fmt::format(
           "tracking began {} after the start, and peaks count from then. The category of an earlier block "
           "comes "
           "from what held it, and HotSpot's own are under JVM. Compilations and arenas are not measured",
           format_duration(os::uptime_ns()))}};
  past::adopt_threads_and_mappings(notes);
  // The hooks come after the threads, which look for their records, and before the blocks, whose ends they
  // count.
  hooks::watch_later_threads();
  hooks::start_patching();
  hooks::patch_stored_pointer(hotspot::libjvm()->module->placement, hooks::next::pthread_setname_np.hook());
  hooks::mode = hooks::Mode::attached;
  // Once more, for what was started or mapped meanwhile.
  std::vector<Note> repeated;
  past::adopt_threads_and_mappings(repeated);
  const Snapshot found = past::EarlierBlocks(Keeping::records).count(holders_budget_ns());
  notes.insert(notes.end(), found.notes.begin(), found.notes.end());
  for (Note& note : notes) {
    dump::add_standing_note({agent::kFeature, std::move(note.reason)});
  }
}

void serve(const Request& request, os::Address in_jvm, const Sink& answer) {
  const bool is_tracked = hooks::mode != hooks::Mode::loaded;
  if (hooks::mode == hooks::Mode::sanitized) throw std::runtime_error("this program has a sanitizer");
  if (request.action != agent::kInspect && request.action != agent::kAttach) {
    throw std::runtime_error("it has loaded an older libmemstat.so, which cannot do that");
  }
  if (request.action == agent::kAttach && is_tracked) return answer(agent::kTrackedAlready);
  if (!is_tracked) prepare(request, in_jvm);
  std::string problem = "the process is ending, or has no memory left";
  dump::run_exclusively([&] {
    try {
      request.action == agent::kAttach
          ? adopt_the_past()
          : write_json(is_tracked ? inspect_tracked() : inspect_untracked(), answer);
      problem.clear();
    } catch (const std::runtime_error& error) {
      problem = error.what();
    }
  });
  if (!is_tracked && hooks::mode == hooks::Mode::attached) {
    if (!problem.empty())
      dump::add_standing_note({agent::kFeature, "not all earlier memory was counted: " + problem});
    start_dumping();
    dump::start_reporter();
    return answer(agent::kAttached);
  }
  if (!problem.empty()) throw std::runtime_error(problem);
}

void answer_request(const std::string& path, os::Address in_jvm) {
  // The command removes the file when it gives up waiting.
  const std::optional<std::string> text = os::read_file(path);
  if (!text) return;
  const os::Descriptor file(path, os::kToWriteFile | O_TRUNC);
  std::string buffer;
  const auto flush = [&] {
    const int error = os::write_all(file.number(), std::exchange(buffer, {}));
    if (error != 0) throw std::runtime_error("cannot write " + path + ": " + os::describe_error(error));
  };
  try {
    serve(parse_request(*text), in_jvm, [&](std::string_view piece) {
      constexpr std::size_t kBufferBytes = 8 << 10;
      if (buffer.append(piece).size() > kBufferBytes) flush();
    });
    flush();
  } catch (const std::exception& error) {
    const os::Descriptor emptied(path, os::kToWriteFile | O_TRUNC);
    os::write_all(emptied.number(), std::string(agent::kFailed) + error.what());
  }
}

using AgentFunction = int (*)(const void* const* vm, const char* options, void* reserved);

// Two commands at once can each load a copy. Only the first may act, or their hooks would hide each other.
AgentFunction find_first_copy() {
  void* library = dlopen("libmemstat.so", RTLD_LAZY | RTLD_NOLOAD);
  return library == nullptr ? nullptr : reinterpret_cast<AgentFunction>(dlsym(library, "Agent_OnAttach"));
}

}  // namespace

// HotSpot calls it on its attach thread, one request at a time, in native code. A JavaVM starts with its
// table of functions, which is in libjvm.
// jvmti.h declares that name with other types.
MEMSTAT_EXPORT int on_attach(const void* const* vm, const char* options, void* reserved) noexcept
    asm("Agent_OnAttach");
int on_attach(const void* const* vm, const char* options, void* reserved) noexcept {
  // The first copy may be this one.
  static constinit bool is_passing_on = false;
  if (const AgentFunction first = is_passing_on ? nullptr : find_first_copy()) {
    is_passing_on = true;
    first(vm, options, reserved);
    is_passing_on = false;
    return 0;
  }
  const os::OwnScope scope;
  try {
    if (options != nullptr) answer_request(options, os::address_of(*vm));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the command sees that there is no answer
  }
  // On any other result the JVM would unload the library.
  return 0;
}

}  // namespace memstat::entry
