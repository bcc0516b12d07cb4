#include "shim/classify/library_name.hpp"

#include <algorithm>

namespace memstat::classify {
namespace {

bool is_hex_digit(char letter) {
  return os::is_digit(letter) || (letter >= 'a' && letter <= 'f') || (letter >= 'A' && letter <= 'F');
}

constexpr std::string_view kUuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

bool starts_with_uuid(std::string_view text) {
  return std::ranges::equal(text.substr(0, kUuidShape.size()), kUuidShape, [](char letter, char shape) {
    return shape == '-' ? letter == '-' : is_hex_digit(letter);
  });
}

bool looks_random_or_numbered(std::string_view word) {
  constexpr std::size_t kShortestHash = 6;
  const bool is_hash = word.size() >= kShortestHash && std::ranges::all_of(word, is_hex_digit);
  return is_hash || os::is_digit(word.front()) || word == "x86" || word == "x64" || word == "amd64" ||
         word == "aarch" || word == "aarch64" || word == "arm64" || word == "linux" || word == "linux64";
}

void add_word(CategoryName& name, std::string_view word) {
  if (word.starts_with("lib")) word.remove_prefix(3);
  // A long run of digits or hex at the end is a temporary file's suffix: "rocksdbjni8412", "jffi5e1f09ab".
  constexpr std::size_t kShortestSuffix = 8;
  const auto digit = std::ranges::find_if(word, os::is_digit);
  if (static_cast<std::size_t>(word.end() - digit) >= kShortestSuffix &&
      std::all_of(digit, word.end(), is_hex_digit)) {
    word = {word.begin(), digit};
  }
  if (std::ranges::none_of(word, os::is_letter)) return;
  name.add(' ');
  for (const char letter : word) {
    if (os::is_letter(letter)) name.add(letter);
  }
}

}  // namespace

CategoryName library_category_name(std::string_view file_name, std::string_view soname) {
  if (os::starts_with_any(file_name, {"ld-linux", "ld-musl"})) return CategoryName("Lib c");
  const bool is_library_name = os::contains(file_name, "lib") && os::contains(file_name, ".so");
  std::string_view rest = is_library_name || soname.empty() ? file_name : soname;
  rest = rest.substr(0, std::min({rest.rfind(".so"), rest.rfind(".tmp"), rest.find(".cpython")}));

  CategoryName name("Lib");
  for (bool first = true; !rest.empty(); first = false) {
    if (starts_with_uuid(rest)) rest.remove_prefix(kUuidShape.size());
    const auto end =
        std::ranges::find_if(rest, [](char each) { return !os::is_letter(each) && !os::is_digit(each); });
    const std::string_view word(rest.begin(), end);
    if (!word.empty() && ((first && word.starts_with("lib")) || !looks_random_or_numbered(word)))
      add_word(name, word);
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
  }
  if (name.view() == "Lib") name.add(" unnamed");
  return name;
}

}  // namespace memstat::classify
