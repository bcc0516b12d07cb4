#include "report/categories.hpp"

#include <algorithm>
#include <utility>

namespace memstat {
namespace {

constexpr std::size_t kKnownCount = kHotSpotCategories.size() + kOwnCategories.size();

std::size_t rank(std::string_view name) {
  if (const auto* found = std::ranges::find(kHotSpotCategories, name); found != kHotSpotCategories.end()) {
    return found - kHotSpotCategories.begin();
  }
  if (const auto* found = std::ranges::find(kOwnCategories, name); found != kOwnCategories.end()) {
    return kHotSpotCategories.size() + (found - kOwnCategories.begin());
  }
  return name.starts_with(kLibraryPrefix) ? kKnownCount : kKnownCount + 1;
}

}  // namespace

bool is_hotspot_category(std::string_view name) {
  return rank(name) < kHotSpotCategories.size();
}

bool is_known_category(std::string_view name) {
  return rank(name) < kKnownCount;
}

bool category_precedes(std::string_view first, std::string_view second) {
  return std::pair(rank(first), first) < std::pair(rank(second), second);
}

void sort_categories(std::vector<Category>& categories) {
  std::sort(categories.begin(), categories.end(), [](const Category& first, const Category& second) {
    return category_precedes(first.name, second.name);
  });
}

}  // namespace memstat
