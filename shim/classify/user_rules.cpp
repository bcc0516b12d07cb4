#include "shim/classify/user_rules.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "shim/os/text.hpp"
#include "shim/track/counters.hpp"

namespace memstat::classify {
namespace {

// Never destroyed: hooks run after destructors.
constinit const std::vector<UserRule>* user_rules = nullptr;

using CText = std::unique_ptr<char, decltype(&std::free)>;

// Null for a name that is not C++, and where memory has run out. It never throws, so a hook may call it.
CText try_demangle(const char* name) {
  int status = 0;
  const bool is_mangled = std::string_view(name).starts_with("_Z");
  return {is_mangled ? abi::__cxa_demangle(name, nullptr, nullptr, &status) : nullptr, &std::free};
}

bool matches_function(std::string_view pattern, FrameRecord& frame) {
  if (function_of(frame).empty()) return false;
  const CText demangled = try_demangle(frame.function);
  const std::string_view name = demangled ? demangled.get() : frame.function;
  return os::matches_pattern(pattern, name) || os::matches_pattern(pattern, name.substr(0, name.rfind('(')));
}

bool matches_library(std::string_view pattern, const os::Module& module) {
  return os::matches_pattern(pattern, os::contains(pattern, "/") ? module.path : module.file_name);
}

}  // namespace

void set_user_rules(std::vector<UserRule> rules) {
  const auto* kept = new std::vector<UserRule>(std::move(rules));
  track::stop_batching();
  run_classifier([&] {
    user_rules = kept;
    for (track::SiteId id = 0; id < track::ledger.site_count; ++id) {
      const auto frames = track::ledger.sites[id].frames;
      const auto category = frames.empty() ? std::nullopt : match_user_rules(*frames.front());
      if (category) track::recategorise(id, *category);
    }
  });
}

std::optional<track::CategoryId> match_user_rules(FrameRecord& frame) {
  if (user_rules == nullptr || frame.module == nullptr) return std::nullopt;
  for (const UserRule& rule : *user_rules) {
    if ((rule.library.empty() || matches_library(rule.library, *frame.module)) &&
        (rule.function.empty() || matches_function(rule.function, frame))) {
      return track::category_named(rule.category);
    }
  }
  return std::nullopt;
}

std::string demangle(const char* name) {
  const CText demangled = try_demangle(name);
  return demangled ? demangled.get() : name;
}

}  // namespace memstat::classify
