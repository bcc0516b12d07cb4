// The flags that `show` and `diff` share.
#pragma once

#include <algorithm>
#include <cstdio>
#include <string>

#include "analyzer/error.hpp"
#include "report/text_writer.hpp"
#include "report/units.hpp"

namespace memstat {

// `style` as --level and --scale change it. Amounts that are rounded to `unit_bytes` are never shown finer.
inline TextStyle apply_style_flags(TextStyle style, const std::string& level, const std::string& scale,
                                   Bytes unit_bytes) {
  if (!level.empty()) style.level = level == "detail" ? Level::detail : Level::summary;
  if (!scale.empty()) {
    const std::optional<Bytes> scale_bytes = parse_scale(scale);
    if (!scale_bytes) throw InputError("--scale " + scale + ": expected B, KB, MB or GB");
    style.scale_bytes = *scale_bytes;
  }
  style.scale_bytes = std::max(style.scale_bytes, unit_bytes);
  return style;
}

inline void print_piece(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
}

}  // namespace memstat
