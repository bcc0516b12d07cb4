#include "shim/dump/dump.hpp"

#include <atomic>
#include <utility>

#include "report/json_writer.hpp"
#include "report/output_path.hpp"
#include "report/sections/page.hpp"
#include "report/text_writer.hpp"
#include "shim/dump/earlier_runs.hpp"
#include "shim/dump/jit_log.hpp"
#include "shim/dump/metrics_file.hpp"
#include "shim/dump/queries.hpp"
#include "shim/dump/staged_file.hpp"
#include "shim/hotspot/heap/safepoint.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/os/deadline.hpp"
#include "shim/os/descriptor_limit.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/os/private_heap.hpp"
#include "shim/os/system.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/log.hpp"
#include "shim/runtime/own_thread.hpp"
#include "shim/snapshot/snapshot_builder.hpp"
#include "shim/snapshot/tracked_memory.hpp"

namespace memstat::dump {
namespace {

// A file system that hangs must not keep the host from ending.
constexpr std::int64_t kExitPatienceNs = 10 * kSecondNs;

constinit os::SideStack dump_stack(1 << 20);
constinit std::atomic<bool> requested{false};
constinit bool finished = false;
constinit Count dumps_taken = 0;
// Where the running dump left the host's stack for its own.
constinit os::Address live_stack = 0;

[[gnu::noinline]] void run_locked(const std::function<void()>& work) {
  if (finished) return;
  // A register may have the only pointer to a block, so all are saved in this frame.
  __builtin_unwind_init();
  live_stack = os::address_of(__builtin_alloca(sizeof live_stack));
  const auto attempt = [&] {
    try {
      work();
    } catch (const std::bad_alloc&) {
      print("memstat: warning: no memory for a dump\n");
    } catch (const std::exception& error) {
      log(LogLevel::warn, error.what());
    }
  };
  dump_stack.run([&] { os::run_with_free_descriptors(attempt); });
  os::private_heap::trim();
  reserve_room_for_dumps();
}

void write_files(const Snapshot& snapshot, const std::string& prefix) {
  const Settings& settings = config().settings;
  StagedFile json(prefix + ".json");
  write_json(snapshot, [&](std::string_view text) { json.write(text); });
  json.finish();
  StagedFile report(prefix + ".txt");
  write_text(snapshot, {settings.scale_bytes, settings.level},
             [&](std::string_view text) { report.write(text); });
  report.finish();
  // The JSON first: whoever waits for the text finds both.
  json.publish();
  report.publish();
}

Count count_earlier_dumps(const ProcessInfo& process) {
  return keep_earlier_runs(process, [&](Count number) {
    ProcessInfo numbered = process;
    numbered.dump_number = number;
    return output_path(config().settings.output, numbered);
  });
}

void print_summary(const Snapshot& snapshot) {
  std::string summary;
  write_text(snapshot, {config().settings.scale_bytes, Level::summary},
             [&](std::string_view text) { summary += text; });
  print(summary);
}

void print_holders(const Snapshot& snapshot) {
  std::string text;
  const Sink sink = [&](std::string_view piece) { text += piece; };
  write_holders(snapshot, Page(sink, config().settings.scale_bytes));
  print(text);
}

// Gives the prefix, or nothing where the files could not be written.
std::string save(const Snapshot& snapshot) {
  std::string prefix = output_path(config().settings.output, *snapshot.process);
  try {
    write_files(snapshot, prefix);
    log(LogLevel::info, "wrote " + prefix + ".txt and .json");
    return prefix;
  } catch (const std::runtime_error& error) {
    log(LogLevel::warn, error.what());
    return "";
  }
}

bool wants_holders(Trigger trigger) {
  const HoldersMode mode = config().settings.holders;
  return trigger == Trigger::threshold ? mode != HoldersMode::off
                                       : trigger != Trigger::query && mode == HoldersMode::all;
}

}  // namespace

void add_holders(Snapshot& snapshot, bool is_called_by_jvm) {
  // On any other thread, which is exiting or in a signal handler, the JVM would never stop.
  if (hotspot::libjvm() != nullptr && !OwnThread::is_current() && !is_called_by_jvm) {
    snapshot.holder_search = {.partial = true};
    return snapshot.notes.push_back(
        {feature::kHolders,
         "partial: a JVM cannot be searched once it has ended, or without memstat's thread"});
  }
  TrackedMemory memory;
  const std::chrono::nanoseconds budget = config().settings.holders_budget;
  holders::add_holders(snapshot, memory, budget.count(), live_stack);
}

void reserve_room_for_dumps() {
  dump_stack.reserve();
  os::set_reserve_aside();
}

void run_exclusively(const std::function<void()>& work) {
  const os::Guard guard(os::Lock::dump);
  run_locked(work);
}

std::string output_path(std::string pattern, const ProcessInfo& process) {
  // A child must not overwrite the files of the process that the settings were meant for.
  if (!config().is_root && pattern.find("%p") == std::string::npos) pattern += ".%p";
  const std::string path = expand_path(pattern, process);
  return path.starts_with('/') || config().directory.empty() ? path : config().directory + "/" + path;
}

Written write_dump(Trigger trigger, bool may_print, bool with_holders) {
  Written written{build_snapshot(trigger)};
  ProcessInfo& process = *written.snapshot.process;
  if (dumps_taken == 0) dumps_taken = count_earlier_dumps(process);
  process.dump_number = ++dumps_taken;
  with_holders = with_holders || wants_holders(trigger);
  // Near a limit the process may not live to the end of a search, so the dump is first saved without one.
  const bool searches_later = with_holders && trigger == Trigger::threshold;
  const bool prints = may_print && config().settings.print;
  if (with_holders && !searches_later) add_holders(written.snapshot);
  if (prints) print_summary(written.snapshot);
  written.prefix = save(written.snapshot);
  if (searches_later) {
    add_holders(written.snapshot);
    save(written.snapshot);
    if (prints) print_holders(written.snapshot);
  }
  return written;
}

void note_dump_request() {
  requested = true;
}

bool has_dump_request() {
  return requested;
}

bool answer_dump_request() {
  if (!requested.exchange(false)) return false;
  write_dump(Trigger::signal, true);
  return true;
}

void finish_dumps() {
  if (!is_own_process()) return;
  os::Deadline::process_is_ending = true;
  const os::Guard guard(os::Lock::dump, kExitPatienceNs);
  if (!guard.held()) return;
  // A JVM that is ending would never stop for a search. Any other process can still have one.
  os::Deadline::process_is_ending = hotspot::libjvm() != nullptr;
  const bool at_exit = config().settings.at_exit && may_dump_unasked();
  if (requested) run_locked(answer_dump_request);
  if (config().settings.jit == JitMode::print && may_dump_unasked()) {
    run_locked(print_finished_compilations);
    // The summary of a dump has the same table.
    if (!(at_exit && config().is_root && config().settings.print)) run_locked(print_compilation_table);
  }
  if (at_exit) run_locked([] { write_dump(Trigger::exit, config().is_root); });
  if (!config().settings.prometheus_file.empty()) run_locked(remove_metrics_file);
  finished = true;
}

void restart_dumps_after_fork() {
  requested = false;
  finished = false;
  forget_queries_after_fork();
  os::Deadline::process_is_ending = false;
  hotspot::heap::forget_jvm_after_fork();
  dumps_taken = 0;
}

}  // namespace memstat::dump
