#include "analyzer/read/nmt_names.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "report/categories.hpp"
#include "report/edit_distance.hpp"
#include "report/strings.hpp"

namespace memstat {
namespace {

// The width in which a head line right-aligns its name.
constexpr std::size_t kNameColumns = 26;
constexpr std::size_t kComparedSize = 100;

// Longest first.
const std::vector<std::string_view>& known_names() {
  static const std::vector<std::string_view> names = [] {
    // An early layout, which is still widely copied.
    std::vector<std::string_view> all{"Memory Tracking", "Pooled Free Chunks", "Shared space for classes"};
    all.insert(all.end(), kHotSpotCategories.begin(), kHotSpotCategories.end());
    all.insert(all.end(), kOwnCategories.begin(), kOwnCategories.end());
    std::ranges::stable_sort(all, std::greater(), &std::string_view::size);
    return all;
  }();
  return names;
}

bool is_alphanumeric(char character) {
  return is_letter(character) || is_digit(character);
}

// Where `name` starts, if the last letters of `text` spell it.
std::optional<std::size_t> start_of_ending(std::string_view text, std::string_view name) {
  std::size_t start = text.size();
  for (auto letter = name.rbegin(); letter != name.rend(); ++letter) {
    if (*letter == ' ') continue;
    while (start > 0 && !is_alphanumeric(text[start - 1]))
      --start;
    if (start == 0 || to_lower(text[--start]) != to_lower(*letter)) return std::nullopt;
  }
  if (start > 0 && is_alphanumeric(text[start - 1])) return std::nullopt;
  return start;
}

enum class Extent { whole, ending };

std::optional<std::string_view> known_name_in(std::string_view text, Extent extent) {
  for (const std::string_view name : known_names()) {
    const std::optional<std::size_t> start = start_of_ending(text, name);
    if (start && (extent == Extent::ending || std::ranges::none_of(text.substr(0, *start), is_letter)))
      return name;
  }
  return std::nullopt;
}

// In a head line that still has its dash and its alignment, a name can hold anything.
std::optional<std::string_view> name_as_written(Tokens before) {
  const std::size_t last_break = before.rest().find_last_of("\r\n");
  if (last_break == std::string_view::npos) return std::nullopt;
  before.advance(last_break);
  before.skip_break();
  std::string_view line = before.rest();
  if (!line.starts_with('-') || !line.ends_with(' ')) return std::nullopt;
  line = line.substr(1, line.size() - 2);
  if (line.size() < kNameColumns || line.ends_with(' ')) return std::nullopt;
  // The writer counts characters, of which each has one byte that is not 10xxxxxx.
  const auto columns = std::ranges::count_if(line, [](char byte) { return (byte & 0xc0) != 0x80; });
  if (line.starts_with(' ') && columns != kNameColumns) return std::nullopt;
  return trim(line);
}

bool is_name_character(char character) {
  return is_alphanumeric(character) || static_cast<unsigned char>(character) >= 0x80 ||
         std::string_view("_.+/&'").find(character) != std::string_view::npos;
}

// The words at the end of `text`, back to a dash, a mark or a wide gap.
std::string_view last_words(std::string_view text, bool across_lines) {
  text = text.substr(0, text.find_last_not_of(" \t\n*`_:") + 1);
  std::size_t start = text.size();
  for (; start > 0; --start) {
    const char character = text[start - 1];
    const bool inside = start > 1 && start < text.size();
    const bool in_word = inside && is_name_character(text[start - 2]) && is_name_character(text[start]);
    const bool at_wrap =
        inside && across_lines &&
        (character == '\n' || (character == ' ' && (text[start - 2] == '\n' || text[start] == '\n')));
    if (!is_name_character(character) && !at_wrap && !(in_word && (character == ' ' || character == '-')))
      break;
  }
  return text.substr(std::min(text.find_first_not_of(" \n_", start), text.size()));
}

// A name that memstat does not know: a library's, a user's own, or one of a later JDK.
HeadName unknown_name(std::string_view plain) {
  // Only a dash shows that the words of the line before are part of the name.
  std::string_view words = last_words(plain, true);
  const std::string_view lead = plain.substr(0, words.data() - plain.data());
  if (!lead.substr(0, lead.find_last_not_of(" \t\n*`_") + 1).ends_with('-')) words = last_words(plain, false);
  HeadName name;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (words[at] != '\n') {
      name.text += words[at];
    } else if (words[at - 1] != ' ' && words[at + 1] != ' ') {
      // A wrap at a blank looks like one within a word.
      name.text += ' ';
      name.is_doubtful |= lowercase(name.text) != lowercase(kLibraryPrefix);
    }
  }
  if (lowercase(name.text).starts_with(lowercase(kLibraryPrefix)))
    name.text.replace(0, kLibraryPrefix.size(), kLibraryPrefix);
  return name;
}

std::string letters_of(std::string_view name) {
  std::string letters = lowercase(name.substr(0, kComparedSize));
  std::erase_if(letters, [](char character) {
    return !is_alphanumeric(character) && static_cast<unsigned char>(character) < 0x80;
  });
  return letters;
}

// Whether the words of `part` are among those of `whole`.
bool has_words(std::string_view whole, std::string_view part) {
  const std::string text = lowercase(whole);
  const std::string words = lowercase(part);
  for (std::size_t at = 0; (at = text.find(words, at)) != std::string::npos; ++at) {
    const std::size_t end = at + words.size();
    if ((at == 0 || !is_letter(text[at - 1])) && (end == text.size() || !is_letter(text[end]))) return true;
  }
  return false;
}

}  // namespace

HeadName head_name(Tokens before, const Names& earlier) {
  const std::string plain = before.plain();
  const std::optional<std::string_view> written = name_as_written(before);
  // Libraries and the user's categories come after memstat's own, and can end in any word.
  const bool past_known =
      std::ranges::any_of(kOwnCategories, [&](auto own) { return earlier.contains(own); });
  HeadName name = written ? HeadName{std::string(*written)} : unknown_name(plain);
  const bool is_free = past_known || name.text.starts_with(kLibraryPrefix);

  std::optional<std::string_view> known = is_free
                                              ? known_name_in(Tokens(name.text, {}).plain(), Extent::whole)
                                              : known_name_in(plain, Extent::ending);
  // A later JDK's category can end in the name of one that the report has had.
  if (known && !is_free && earlier.contains(*known) && known_name_in(name.text, Extent::whole) != known)
    known.reset();
  // A user's "other" is not HotSpot's Other.
  if (known && !(past_known && is_hotspot_category(*known) && *known != category::kJavaHeap))
    return {std::string(*known)};
  if (!written && !is_free) {
    name.is_doubtful |= std::ranges::any_of(known_names(), [&](std::string_view one) {
      return !earlier.contains(one) && resembles(name.text, one);
    });
  }
  return name;
}

std::string label_name(std::string_view plain) {
  std::string name(trim(plain.substr(0, plain.find_last_not_of("[*`") + 1)));
  if (is_known_category(name)) return name;
  if (const auto known = known_name_in(name, Extent::whole)) return std::string(*known);
  std::ranges::replace(name, '\n', ' ');
  return name;
}

bool resembles(std::string_view first, std::string_view second) {
  const std::string one = letters_of(first);
  const std::string other = letters_of(second);
  const std::size_t size = std::min(one.size(), other.size());
  if (size == 0) return false;
  return has_words(first, second) || has_words(second, first) ||
         edit_distance(one, other) <= (size < 3   ? 0U
                                       : size < 6 ? 1U
                                                  : 2U);
}

}  // namespace memstat
