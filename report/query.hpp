// How `memstat dump` and `memstat top` talk to the shim. Analyzers and shims of different versions meet, so
// none of this may change.
//
// 1. A shim that listens for a signal maps an empty memfd whose name, seen in /proc/PID/maps, says which.
// 2. The analyzer sends that signal with sigqueue, and a Query as its value.
// 3. The shim writes a JSON dump into a memfd that is named for the query's token, and seals it.
// 4. The analyzer reads it through /proc/PID/fd, which works whatever the process's folder and namespaces.
// 5. The analyzer's next query, or its release, makes the shim close the memfd.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "report/settings.hpp"

namespace memstat {

enum class QueryKind : std::uint8_t {
  release = 1,
  // Only the categories, the resident size and the cgroup, which is cheap enough to ask for every second.
  counters = 2,
  summary = 3,
  detail = 4,
  // An ordinary numbered dump, written to its files as well.
  saved = 5,
  // As summary and saved, with holders. A shim that does not know these answers as for summary.
  holders = 6,
  saved_holders = 7,
};

struct Query {
  QueryKind kind = QueryKind::release;
  // Counts an analyzer's queries.
  std::uint8_t sequence = 0;
  // Random, and the same for all queries of one analyzer.
  std::uint32_t client = 0;
  bool operator==(const Query&) const = default;
};

// The top 16 bits. No pointer has them, so another program's sigqueue is not taken for a query.
inline constexpr std::uint64_t kQueryMagic = 0x6d73;

constexpr std::uint64_t encode_query(const Query& query) {
  return kQueryMagic << 48 | static_cast<std::uint64_t>(query.kind) << 40 |
         std::uint64_t{query.sequence} << 32 | query.client;
}

constexpr std::optional<Query> decode_query(std::uint64_t value) {
  if (value >> 48 != kQueryMagic) return std::nullopt;
  return Query{static_cast<QueryKind>(value >> 40), static_cast<std::uint8_t>(value >> 32),
               static_cast<std::uint32_t>(value)};
}

std::string answer_name(const Query& query);

// "memstat SIGNAL=12 LEVEL=summary SCALE=KB"
std::string listener_name(const Settings& settings);
// The settings in a line of /proc/PID/maps, if it is the listener's.
std::optional<Settings> read_listener(std::string_view maps_line);

}  // namespace memstat
