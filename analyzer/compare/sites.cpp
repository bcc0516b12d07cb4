#include "analyzer/compare/sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "analyzer/read/nmt_addresses.hpp"
#include "analyzer/read/nmt_cursor.hpp"
#include "report/sections/page.hpp"

namespace memstat {
namespace {

constexpr std::uint64_t kPageMask = 0xfff;
constexpr std::size_t kFramesDescribed = 4;

void mix(std::uint64_t& hash, std::uint64_t value) {
  hash = (hash ^ (hash >> 29) ^ value) * 0x9e3779b97f4a7c15 + 1;
}

// The optimiser's copies of a function, such as "f() [clone .part.0]" and "f.cold", differ between builds.
std::string_view without_clone_suffix(std::string_view function) {
  const std::size_t clone = function.find(" [clone ");
  if (clone != std::string_view::npos) return function.substr(0, clone);
  return function.find('(') == std::string_view::npos ? function.substr(0, function.find('.')) : function;
}

// A library's version, and the random number of one unpacked from a jar, differ between runs.
std::string without_digits(std::string library) {
  std::erase_if(library,
                [](char character) { return (character >= '0' && character <= '9') || character == '.'; });
  return library;
}

void hash_frames(const std::vector<Frame>& frames, SiteChange& change) {
  const std::hash<std::string_view> hash;
  bool named = false;
  for (const Frame& frame : frames) {
    named |= !frame.function.empty();
    mix(change.names_hash, frame.function.empty() ? hash(without_digits(frame.library))
                                                  : hash(without_clone_suffix(frame.function)));
    // Wherever a library is loaded, its code keeps its place in the page.
    mix(change.places_hash, frame.library.empty() ? frame.address & kPageMask : frame.offset);
  }
  if (named) change.places_hash = 0;
}

using SortKey = std::pair<std::uint64_t, std::uint64_t>;

SortKey identity_of(const SiteChange& site) {
  return {site.names_hash, site.places_hash};
}

// Sites are slow to move, so their keys are sorted and then each is moved once.
void sort_by(std::vector<SiteChange>& sites, SortKey (*key_of)(const SiteChange&)) {
  std::vector<std::pair<SortKey, std::size_t>> order;
  order.reserve(sites.size());
  for (const SiteChange& site : sites) {
    order.emplace_back(key_of(site), order.size());
  }
  std::sort(order.begin(), order.end());
  for (std::size_t start = 0; start < sites.size(); ++start) {
    if (order[start].second == start) continue;
    SiteChange displaced = std::move(sites[start]);
    std::size_t place = start;
    for (std::size_t from = 0; (from = std::exchange(order[place].second, place)) != start; place = from) {
      sites[place] = std::move(sites[from]);
    }
    sites[place] = std::move(displaced);
  }
}

bool is_unmatched(const SiteChange& site) {
  return site.before == SiteUsage{} || site.after == SiteUsage{};
}

// Leaves `from` with no amounts.
void merge(SiteChange& into, SiteChange& from) {
  // The stack on show is that of the largest part, in the later report.
  if (from.after.reserved_bytes > into.after.reserved_bytes) into.stack.swap(from.stack);
  into.before += std::exchange(from.before, {});
  into.after += std::exchange(from.after, {});
}

// In another build, sites without symbols are at other places. All that can then be compared is their sum.
void merge_unmatched(std::span<SiteChange> alike) {
  const auto only = [&](SiteUsage SiteChange::*side) {
    return std::ranges::any_of(
        alike, [&](const SiteChange& site) { return is_unmatched(site) && site.*side != SiteUsage{}; });
  };
  if (!only(&SiteChange::before) || !only(&SiteChange::after)) return;
  SiteChange& first = *std::ranges::find_if(alike, is_unmatched);
  for (SiteChange& site : alike) {
    if (&site != &first && is_unmatched(site)) merge(first, site);
  }
}

}  // namespace

SiteUsage& SiteUsage::operator+=(const SiteUsage& other) {
  reserved_bytes = std::min(reserved_bytes + other.reserved_bytes, kMaxAmount);
  committed_bytes = std::min(committed_bytes + other.committed_bytes, kMaxAmount);
  blocks = std::min(blocks + other.blocks, kMaxAmount);
  return *this;
}

std::vector<Frame> SiteChange::frames() const {
  std::vector<Frame> frames;
  for (Tokens tokens(stack, {}); std::optional<Frame> frame = take_frame(tokens);) {
    frames.push_back(std::move(*frame));
    tokens.advance(tokens.rest().find('\n') + 1);
  }
  return frames;
}

std::string SiteChange::description() const {
  std::vector<std::string> names;
  for (const Frame& frame : frames()) {
    if (names.size() == kFramesDescribed) break;
    if (!frame.function.empty()) {
      const std::string function(without_parameters(frame.function));
      names.push_back(frame.library.empty() ? function : function + " in " + frame.library);
    } else if (!frame.library.empty()) {
      names.push_back(fmt::format("{}+{:#x}", frame.library, frame.offset));
    } else if (places_hash != 0) {
      names.push_back(fmt::format("{:#x}", frame.address));
    }
  }
  return names.empty() ? "(no frames)" : fmt::format("{}", fmt::join(names, " < "));
}

std::string_view without_parameters(std::string_view function) {
  std::size_t end = function.rfind(')') + 1;
  // Only "const" and the like follow parameters.
  if (end < function.size() && function[end] != ' ') return function;
  for (int depth = 0; end > 1; --end) {
    depth += function[end - 1] == ')' ? 1 : function[end - 1] == '(' ? -1 : 0;
    if (depth == 0) return function.substr(0, end - 1);
  }
  return function;
}

void take_sites(std::vector<Site>& sites, Side side, std::vector<SiteChange>& changes) {
  changes.reserve(changes.size() + sites.size());
  std::string stack;
  for (Site& site : sites) {
    SiteChange change{.category = std::move(site.category), .is_mapping = site.mmap.has_value()};
    SiteUsage& usage = side == Side::before ? change.before : change.after;
    if (site.malloc) usage = {site.malloc->bytes, site.malloc->bytes, site.malloc->count};
    if (site.mmap) usage = {site.mmap->reserved_bytes, site.mmap->committed_bytes};
    hash_frames(site.frames, change);
    stack.clear();
    for (const Frame& frame : site.frames) {
      stack += frame_line(frame);
      stack += '\n';
    }
    site.frames = std::vector<Frame>();
    change.stack = stack;
    changes.push_back(std::move(change));
  }
  sites = std::vector<Site>();
}

void match_sites(std::vector<SiteChange>& changes) {
  for (SiteChange& site : changes) {
    mix(site.names_hash, std::hash<std::string>()(site.category) + (site.is_mapping ? 1 : 0));
  }
  sort_by(changes, identity_of);
  // Within one process, a site without a match has really come or gone.
  bool same_process = false;
  for (std::size_t first = 0, next = 1; next < changes.size(); ++next) {
    SiteChange& site = changes[first];
    if (identity_of(site) != identity_of(changes[next])) {
      first = next;
      continue;
    }
    const bool other_side = (site.after == SiteUsage{}) != (changes[next].after == SiteUsage{});
    same_process |= other_side && !site.stack.empty() && site.stack == changes[next].stack;
    merge(site, changes[next]);
  }
  const auto is_spent = [](const SiteChange& site) {
    return site.before == SiteUsage{} && site.after == SiteUsage{};
  };
  std::erase_if(changes, is_spent);

  for (auto first = changes.begin(); !same_process && first != changes.end();) {
    const auto end = std::find_if(
        first, changes.end(), [&](const SiteChange& site) { return site.names_hash != first->names_hash; });
    merge_unmatched({first, end});
    first = end;
  }
  std::erase_if(changes, is_spent);

  sort_by(changes, [](const SiteChange& site) {
    constexpr Bytes kLargest = 2 * kMaxAmount;
    return SortKey(kLargest - site.growth_bytes(), kLargest - (site.after.blocks - site.before.blocks));
  });
}

}  // namespace memstat
