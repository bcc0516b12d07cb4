#include "analyzer/explain/arbiter.hpp"

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

#include "analyzer/explain/record.hpp"

namespace memstat::explanation {
namespace {

bool is_freed(const Finding& finding) {
  return finding.kind == FindingKind::awaiting_gc || finding.kind == FindingKind::allocator_retention ||
         finding.kind == FindingKind::past_peak;
}

bool is_about_same_bytes(const Finding& one, const Finding& other) {
  return is_freed(one) == is_freed(other) && subject_of(one.owner) == subject_of(other.owner);
}

bool accounts_for(const Finding& cause, const Finding& effect) {
  if (effect.bytes / 2 > cause.bytes && effect.kind != FindingKind::large) return false;
  // What has levelled off is no excuse for what still grows.
  if (cause.levelled && !effect.levelled && !is_freed(effect)) return false;
  return is_about_same_bytes(cause, effect) || (!is_freed(effect) && includes(cause.covers, effect.owner));
}

// The function at the outer end of "ParkEvent::Allocate < call_back in libx.so", if there is more than one.
std::string_view outer_caller(std::string_view site) {
  return site.substr(std::min(site.rfind(" < "), site.size()));
}

// One mistake can fill several categories, as an object does that wraps two libraries.
bool have_same_cause(const Finding& one, const Finding& other) {
  if (one.kind != FindingKind::growth || other.kind != FindingKind::growth || one.levelled || other.levelled)
    return false;
  if (!one.app_method.empty())
    return one.app_method == other.app_method && one.java_stack == other.java_stack;
  return !outer_caller(one.site).empty() && outer_caller(one.site) == outer_caller(other.site) &&
         one.advice == other.advice;
}

// A peak that is over takes no memory now, and growth that goes on will take more.
auto rank(const Finding& finding) {
  const double weight = finding.kind == FindingKind::past_peak ? 0.25 : finding.bytes_per_second ? 2 : 1;
  return std::pair(!finding.levelled, weight * static_cast<double>(finding.bytes));
}

}  // namespace

std::vector<Finding> arbitrate(std::vector<Finding> findings) {
  std::ranges::stable_sort(findings, std::greater(),
                           [](const Finding& each) { return std::pair(each.specificity, each.bytes); });
  std::vector<Finding> kept;
  for (Finding& finding : findings) {
    const auto cause = std::ranges::find_if(kept, [&](const Finding& each) {
      return (each.specificity > finding.specificity && accounts_for(each, finding)) ||
             (each.bytes >= finding.bytes && have_same_cause(each, finding));
    });
    if (cause == kept.end()) {
      kept.push_back(std::move(finding));
    } else if (!is_about_same_bytes(*cause, finding) || finding.kind == FindingKind::allocator_retention) {
      // The last evidence leads to the stack, which the text prints below it.
      cause->evidence.insert(cause->evidence.begin(), finding.summary);
      cause->covers.push_back(finding.owner);
    }
  }
  std::ranges::stable_sort(kept, std::greater(), rank);
  return kept;
}

}  // namespace memstat::explanation
