#include "shim/os/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <span>
#include <string>

#include "shim/os/own_memory.hpp"

namespace memstat::os {
namespace {

std::span<char*> variables() {
  std::size_t count = 0;
  while (environ != nullptr && environ[count] != nullptr) {
    ++count;
  }
  return {environ, count};
}

}  // namespace

const char* find_variable(const char* name) {
  const std::string_view wanted = name;
  for (const std::string_view entry : variables()) {
    if (entry.starts_with(wanted) && entry.substr(wanted.size()).starts_with('='))
      return &entry[wanted.size()] + 1;
  }
  return nullptr;
}

std::vector<std::string_view> variable_names_starting_with(std::string_view prefix) {
  std::vector<std::string_view> names;
  for (const std::string_view entry : variables()) {
    if (entry.starts_with(prefix)) names.push_back(entry.substr(0, entry.find('=')));
  }
  return names;
}

void add_variable(std::string_view name, std::string_view value) {
  const std::span<char*> old = variables();
  auto** all = static_cast<const char**>(allocate_permanently((old.size() + 2) * sizeof(char*)));
  const char* entry = copy_permanently(std::string(name).append("=").append(value));
  if (all == nullptr || entry == nullptr) return;
  *std::ranges::copy(old, all).out = entry;
  environ = const_cast<char**>(all);
}

}  // namespace memstat::os
