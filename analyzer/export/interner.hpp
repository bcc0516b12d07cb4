#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace memstat {

// Numbers distinct strings from 0, in the order of their first use.
class Interner {
 public:
  std::size_t index_of(const std::string& text) {
    auto [entry, is_new] = indexes_.try_emplace(text, strings_.size());
    if (is_new) strings_.push_back(text);
    return entry->second;
  }

  const std::vector<std::string>& strings() const { return strings_; }

 private:
  std::map<std::string, std::size_t> indexes_;
  std::vector<std::string> strings_;
};

}  // namespace memstat
