#include "analyzer/explain/wording.hpp"
#include "report/agent_request.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace memstat::explanation {
namespace {

std::string blamed_line(const Culprit& culprit) {
  const std::optional<Caller>& caller = culprit.caller();
  return caller && culprit.library.blame != Blame::pool ? caller->app_method() : "";
}

std::string object_of(const Culprit& culprit) {
  if (!culprit.library.object.empty()) return culprit.library.object;
  const std::optional<Caller>& caller = culprit.caller();
  const std::string api = caller ? caller->api() : "";
  if (api.empty()) return "each object that holds this memory";
  // A library's classes are named in full, since that tells whose they are.
  const std::string_view method =
      is_jdk_frame(api) || !culprit.library.name.empty() ? short_method_of(api) : method_of(api);
  if (method.ends_with(".<init>")) return fmt::format("each {} that is made", class_of(method));
  return fmt::format("what {} {}", method, caller && caller->opens() ? "returns" : "allocates");
}

// "ReleaseIntArrayElements" for a site in jni_GetIntArrayElements.
std::string release_of(const Culprit& culprit) {
  constexpr std::string_view kGet = "jni_Get";
  for (const Frame& frame : culprit.site ? culprit.site->frames() : std::vector<Frame>()) {
    const std::string_view name = without_parameters(frame.function);
    if (const std::size_t at = name.find(kGet); at != std::string_view::npos)
      return fmt::format("Release{}", name.substr(at + kGet.size()));
  }
  return "the matching Release function";
}

// "dispatch_events in libevents.so, called from Orders.post(Orders.java:12),"
std::string native_caller_of(const Culprit& culprit) {
  const std::vector<Frame> frames = culprit.site ? culprit.site->frames() : std::vector<Frame>();
  const auto outside = std::ranges::find_if(
      frames, [](const Frame& frame) { return !frame.library.empty() && frame.library != "libjvm.so"; });
  const std::optional<Caller>& caller = culprit.caller();
  std::string text = "The native code";
  if (outside != frames.end()) {
    text = outside->function.empty()
               ? outside->library
               : fmt::format("{} in {}", without_parameters(outside->function), outside->library);
  } else if (caller) {
    text = fmt::format("The native method {}", method_of(caller->stack.front()));
  } else if (culprit.pool) {
    text += fmt::format(" on the thread \"{}\"", culprit.pool->now.name);
  }
  return blamed_line(culprit).empty() ? text : fmt::format("{}, called from {},", text, blamed_line(culprit));
}

void add_resident_share(const Snapshot& dump, const Trend& trend, Finding& finding) {
  const Bytes bytes = resident_bytes(dump, RowKind::category, trend.subject);
  const Bytes absent_bytes = trend.bytes.back().amount - bytes;
  if (bytes == 0 || absent_bytes < trend.bytes.back().amount / 10) return;
  const Bytes swap_bytes = dump.resident.swap_bytes.value_or(0);
  finding.evidence.push_back(
      fmt::format("{} of it is resident. {}", format_size(bytes),
                  swap_bytes >= absent_bytes / 10
                      ? fmt::format("The process has {} swapped out.", format_size(swap_bytes))
                      : "The rest has been asked for, but not yet written to."));
}

void add_collections(const Record& record, const Trend& trend, const Rise& rise, const Library& library,
                     Finding& finding) {
  const std::optional<Count> collections = record.collections_since(rise.from.time_ns);
  if (library.collection == Collection::never) {
    if (library.blame == Blame::caller) finding.evidence.emplace_back("No garbage collection frees this.");
  } else if (collections > 0) {
    const auto last =
        std::ranges::find(record.points(), record.points().back().gc_count, &TimelinePoint::gc_count);
    const Bytes met_bytes = std::max<Bytes>(amount_at(trend.bytes, last->time_ns) - rise.from.amount, 0);
    finding.evidence.push_back(fmt::format(
        "{} has outlived {}{}.",
        met_bytes < rise.amount() / 2 ? fmt::format("Only {} of it", format_size(met_bytes)) : "It",
        counted(collections.value_or(0), "garbage collection"),
        record.old_collections_since(rise.from.time_ns) == 0 ? ", but none of the old generation" : ""));
  } else if (collections && library.collection != Collection::unknown) {
    finding.evidence.emplace_back("No garbage collection has run since it began.");
    finding.advice.emplace_back(
        "To see how much of it is still referenced, run `jcmd PID GC.run` and take one more dump.");
  }
}

void name_peak_site(const Snapshot& dump, const Subject& subject, Finding& finding) {
  const auto freed_bytes = [&](const Site& site) -> Bytes {
    if (!includes(subject, site.category)) return 0;
    if (site.malloc) return site.malloc->peak_bytes.value_or(0) - site.malloc->bytes;
    return site.mmap ? site.mmap->peak_bytes.value_or(0) - site.mmap->committed_bytes : 0;
  };
  const auto site = std::ranges::max_element(dump.sites, {}, freed_bytes);
  if (site == dump.sites.end() || freed_bytes(*site) <= finding.bytes / 10) return;
  std::vector<Site> sites = {*site};
  std::vector<SiteChange> changes;
  take_sites(sites, Side::after, changes);
  finding.site = changes.front().description();
  finding.evidence.push_back(
      fmt::format("The call site {} is {} below its peak.", finding.site, format_size(freed_bytes(*site))));
}

}  // namespace

std::string counted(Count count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string at_time(const Record& record, Nanoseconds time_ns) {
  return record.is_timed() ? " at " + format_duration(time_ns) : "";
}

std::string format_rate(double bytes_per_second) {
  for (const auto& [seconds, unit] : {std::pair(1, "a second"), {60, "a minute"}, {3600, "an hour"}}) {
    const double bytes = std::min(bytes_per_second * seconds, 1e18);
    if (bytes >= kMB || seconds == 3600)
      return fmt::format("{} {}", format_size(static_cast<Bytes>(bytes)), unit);
  }
  return {};
}

std::string describe_course(const Facts& facts, const Rise& rise, const std::string& from,
                            const std::string& to) {
  std::string text = fmt::format("{} from {} to {}", rise.is_steady ? " steadily" : "", from, to);
  if (!facts.record.is_timed())
    return text + (facts.is_levelled(rise) ? ", and is level in the last reports" : "");
  if (!facts.is_levelled(rise)) return text + " over " + format_duration(rise.duration_ns());
  return fmt::format("{} within {}, and has been level for {}", text,
                     format_duration(rise.done_ns - rise.from.time_ns), format_duration(rise.level_ns()));
}

std::string name_memory(const Trend& trend, const Culprit& culprit) {
  const std::string categories = fmt::to_string(fmt::join(trend.subject, " and "));
  const std::string& library = culprit.library.name;
  if (culprit.memory == Memory::direct) {
    if (library.empty()) return fmt::format("Direct memory ({})", categories);
    return fmt::format("{}'s {} ({})", library,
                       culprit.library.blame == Blame::pool ? "pool" : "direct memory", categories);
  }
  if (culprit.memory == Memory::unsplit) return "The JVM's malloc, which is not its heap,";
  return culprit.memory == Memory::native && !library.empty()
             ? fmt::format("{}'s memory ({})", library, categories)
             : categories;
}

Finding describe_rise(const Facts& facts, const std::string& owner, const std::string& what,
                      const Rise& rise) {
  Finding finding{.owner = owner,
                  .bytes = rise.amount(),
                  .levelled = facts.is_levelled(rise),
                  .summary = fmt::format("{} grew{}.", what,
                                         describe_course(facts, rise, format_size(rise.from.amount),
                                                         format_size(rise.to.amount)))};
  if (facts.record.is_timed() && !rise.has_stopped && rise.duration_ns() > 0) {
    finding.bytes_per_second =
        static_cast<double>(rise.amount()) * kSecondNs / static_cast<double>(rise.duration_ns());
  }
  return finding;
}

Finding describe_growth(const Facts& facts, const Trend& trend, const Rise& rise, const Culprit& culprit) {
  const Library& library = culprit.library;
  Finding finding = describe_rise(facts, trend.owner, name_memory(trend, culprit), rise);
  if (finding.levelled && library.blame == Blame::caller && library.collection == Collection::backstop &&
      facts.record.old_collections_since(rise.under_way_ns) > 0) {
    finding.levelled = false;
    finding.evidence.emplace_back(
        "It is level only since collections of the old generation have begun to clean it.");
  }
  if (!finding.levelled && rise.is_steady && !rise.keeps_pace && rise.done_ns < rise.to.time_ns) {
    finding.evidence.emplace_back(
        "Its pace is uneven or slowing. A cache that is still filling looks the same.");
  }
  if (culprit.memory == Memory::compiler) name_compilation(facts.last(), finding);
  name_site(culprit, finding);
  name_pool(culprit, finding);
  add_resident_share(facts.last(), trend, finding);
  advise(facts, culprit, finding);
  if (!finding.levelled) add_collections(facts.record, trend, rise, library, finding);
  name_caller(facts, culprit, finding);
  return finding;
}

void name_site(const Culprit& culprit, Finding& finding) {
  if (!culprit.site) return;
  const SiteChange& site = *culprit.site;
  const Count blocks = site.after.blocks - site.before.blocks;
  const std::string in_blocks = blocks <= 0 ? ""
                                            : fmt::format(" in {} of about {}", counted(blocks, "block"),
                                                          format_size(site.growth_bytes() / blocks));
  if (site.description().starts_with(agent::kEarlier)) {
    if (blocks > 0) {
      finding.evidence.push_back(fmt::format("It has {}{}, allocated before memstat came.",
                                             format_size(site.growth_bytes()), in_blocks));
    }
    return;
  }
  finding.site = site.description();
  finding.evidence.push_back(fmt::format("The largest call site is {}: {}{}.", finding.site,
                                         format_size(site.growth_bytes()), in_blocks));
}

void name_pool(const Culprit& culprit, Finding& finding) {
  if (!culprit.pool || culprit.pool->now.name.starts_with(agent::kEarlier)) return;
  const auto& [pool, bytes, threads] = *culprit.pool;
  finding.thread_pool = pool.name;
  if (culprit.memory == Memory::threads) {
    finding.evidence.push_back(
        fmt::format("The pool \"{}\" {} {}. Its stacks reserve {}, of which {} is resident.", pool.name,
                    finding.kind == FindingKind::large ? "has" : "gained", counted(threads, "thread"),
                    format_size(pool.stack_reserved_bytes), format_size(pool.stack_resident_bytes)));
  } else {
    finding.evidence.push_back(fmt::format("The thread pool \"{}\" ({}) allocated {}.", pool.name,
                                           pool.threads == 0 ? "now ended" : counted(pool.threads, "thread"),
                                           format_size(bytes)));
  }
}

void name_caller(const Facts& facts, const Culprit& culprit, Finding& finding) {
  if (!culprit.largest) return;
  const Caller& largest = *culprit.largest;
  const Caller& blamed = culprit.opener ? *culprit.opener : largest;
  finding.java_stack = blamed.stack;
  finding.java_method = first_outside_jdk(blamed.stack);
  finding.app_method = blamed_line(culprit);

  const std::string note = note_on(facts.last(), feature::kJavaStacks).value_or("");
  const char* doubt = note == reason::kStacksAreLowerBounds ? "At least "
                      : note.starts_with("estimated")       ? "About "
                                                            : "";
  const auto share = [&](const Caller& caller) {
    return fmt::format("{}{} in {} comes from {}.", doubt, format_size(caller.bytes),
                       counted(caller.count, "block"), caller.line());
  };
  if (culprit.library.blame == Blame::pool) {
    if (finding.levelled) return;
    finding.evidence.emplace_back(
        "This stack only made the pool grow: it asked when the pool was full, and need not be what "
        "keeps the buffers.");
  } else if (culprit.memory == Memory::threads || culprit.memory == Memory::classes) {
    finding.evidence.push_back(
        fmt::format("Most of the new {} come from {}.", name_of(culprit.memory), largest.line()));
    if (culprit.opener) {
      finding.evidence.push_back(fmt::format("Many also come from {}, which has {} make them.", blamed.line(),
                                             culprit.library.name));
    }
  } else {
    finding.evidence.push_back(share(largest));
    if (culprit.second) finding.evidence.push_back(share(*culprit.second));
    if (culprit.opener) {
      finding.evidence.push_back(
          fmt::format("That line uses objects that are made at {}, which has {} still live.", blamed.line(),
                      counted(blamed.count, "block")));
    }
  }
}

void name_compilation(const Snapshot& dump, Finding& finding) {
  const Compilation* largest = nullptr;
  for (const auto* list : {&dump.compilations, &dump.running_compilations}) {
    for (const Compilation& each : *list) {
      if (largest == nullptr || each.peak_arena_bytes > largest->peak_arena_bytes) largest = &each;
    }
  }
  if (largest == nullptr || largest->peak_arena_bytes <= finding.bytes / 10) return;
  finding.java_method = largest->method;
  finding.thread_pool = largest->thread;
  finding.evidence.push_back(
      fmt::format("{} {} {} to compile {}, from {} after the start.", largest->compiler,
                  largest->arena_bytes ? "has so far taken" : "took", format_size(largest->peak_arena_bytes),
                  largest->method, format_duration(largest->start_ns)));
}

void name_past_owners(const Facts& facts, const Trend& trend, const Culprit& culprit, Finding& finding) {
  name_peak_site(facts.last(), trend.subject, finding);
  if (trend.memory == Memory::compiler) return name_compilation(facts.last(), finding);
  name_pool(culprit, finding);
  name_caller(facts, culprit, finding);
}

std::string advice_from(const std::string& text, const Culprit& culprit) {
  const std::string line = blamed_line(culprit);
  return fmt::format(
      fmt::runtime(text), fmt::arg("object", object_of(culprit)), fmt::arg("release", release_of(culprit)),
      fmt::arg("at", line.empty() ? "" : " at " + line), fmt::arg("caller", native_caller_of(culprit)));
}

void advise(const Facts& facts, const Culprit& culprit, Finding& finding) {
  const Library& library = culprit.library;
  const Snapshot& dump = facts.last();
  if (finding.levelled) {
    finding.advice.push_back(fmt::format("No leak is seen if it stays level under load. {}", library.bound));
    return;
  }
  finding.advice.push_back(has_jvm(dump) ? advice_from(library.leak, culprit) : library.leak_without_jvm);
  if (!has_jvm(dump) || culprit.memory == Memory::compiler ||
      (culprit.memory == Memory::jvm && library.blame != Blame::caller))
    return;
  if (dump.source == Source::nmt) {
    finding.advice.emplace_back("Start the JVM with `memstat run` to see the line of Java.");
  } else if (dump.java_callers.empty() && !lacks_json(dump) && culprit.memory != Memory::unsplit &&
             !note_on(dump, feature::kJavaStacks) && !note_on(dump, agent::kFeature)) {
    finding.advice.emplace_back(
        "This dump has no Java stacks. With MEMSTAT_JAVA_STACKS=1, the next will name the line of Java.");
  }
}

}  // namespace memstat::explanation
