#pragma once

#include <optional>
#include <string>

#include "report/settings.hpp"
#include "report/snapshot.hpp"

namespace memstat {

inline constexpr std::size_t kMaxCategories = 4096;

// A Snapshot, with what its file tells besides.
struct Report {
  // For messages: "before.txt", "app.log#2".
  std::string name;
  Snapshot snapshot;
  // Where the text is one of the JVM's own diffs: the values at its baseline.
  std::optional<Snapshot> baseline;
  // Whether the text listed call sites. A JSON dump counts as a summary.
  Level level = Level::summary;
  // The scale of the text. A JSON dump has none.
  std::optional<Bytes> scale_bytes;
  // Where a person has retyped sizes, as in "1.5GB": how far a change can be from the truth.
  Bytes retyping_error_bytes = 0;
  // False where the lines under a category are at odds, though nothing is missing. A note says which.
  bool adds_up = true;
  // memstat's own sections as they stood in the text, unless the snapshot holds all that they do.
  std::string own_sections;
};

// The feature of each Note that the text reader adds. The reason starts with "line N: ".
inline constexpr const char* kTextFeature = "text";

}  // namespace memstat
