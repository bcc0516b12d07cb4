#include "analyzer/compare/budget_text.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <span>
#include <vector>

#include "report/strings.hpp"

namespace memstat {
namespace {

constexpr std::string_view kCommentMark = "#| ";
constexpr std::string_view kTableMark = "# learnt ";
constexpr std::string_view kVersionKey = "format_version";

// A formatter may change the blanks.
std::string checksum_of(std::string keys) {
  std::erase_if(keys, [](char character) { return trim({&character, 1}).empty(); });
  const auto sum = crc32_z(0, reinterpret_cast<const Bytef*>(keys.data()), keys.size());
  return fmt::format("{:06x}", sum & 0xffffff);
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
    if (lines.back().ends_with('\r')) lines.back().remove_suffix(1);
  }
  return lines;
}

bool is_header(std::string_view line) {
  return trim(line).starts_with('[');
}

bool has_key(std::string_view line) {
  return !trim(line).empty() && !trim(line).starts_with('#');
}

// `lines` run from a table's header to the next one.
bool is_as_learnt(std::span<const std::string_view> lines) {
  std::string keys;
  for (const std::string_view line : lines.subspan(1)) {
    if (has_key(line)) keys += line;
  }
  return lines[0].find(fmt::format("{}{}:", kTableMark, checksum_of(keys))) != std::string_view::npos;
}

}  // namespace

std::string learnt_comment(std::string_view line) {
  return fmt::format("{}{}\n", kCommentMark, line);
}

std::string learnt_table(std::string_view header, std::string_view keys, std::string_view remark) {
  return fmt::format("\n{}  {}{}: {}\n{}", header, kTableMark, checksum_of(std::string(keys)), remark, keys);
}

std::string hand_written_part(std::string_view toml) {
  const std::vector<std::string_view> lines = lines_of(toml);
  std::string kept;
  bool is_learnt = false;
  for (auto at = lines.begin(); at != lines.end(); ++at) {
    std::string_view line = *at;
    if (is_header(line)) {
      is_learnt = is_as_learnt({at, std::find_if(at + 1, lines.end(), is_header)});
      line = trim(line.substr(0, line.find(kTableMark)));
    }
    const bool is_second_gap = trim(line).empty() && (kept.empty() || kept.ends_with("\n\n"));
    if (!(is_learnt && has_key(line)) && !line.starts_with(kCommentMark) && !is_second_gap)
      kept.append(line).append("\n");
  }
  return kept;
}

std::string join_budget(std::string_view hand_written, std::string_view learnt) {
  const bool has_version = std::ranges::any_of(
      lines_of(hand_written), [](std::string_view line) { return trim(line).starts_with(kVersionKey); });
  const std::string start =
      fmt::format("{}{}", has_version ? "" : fmt::format("{} = 1\n\n", kVersionKey), hand_written);
  return fmt::format("{}\n\n{}", trim(start), learnt);
}

}  // namespace memstat
