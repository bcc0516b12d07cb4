// How `memstat inspect` and `memstat attach` talk to the library as an agent. Versions can differ, since a
// process keeps the library that it loaded first, so none of this may change.
//
// The agent's option is the path of a file. That holds a request: an action, and then settings as NAME=VALUE,
// each ending in a null byte. The agent replaces it by an answer: a JSON dump, or a line.
#pragma once

#include <string_view>

namespace memstat::agent {

inline constexpr std::string_view kInspect = "inspect";
inline constexpr std::string_view kAttach = "attach";

inline constexpr std::string_view kAttached = "attached";
inline constexpr std::string_view kTrackedAlready = "tracked already";
// The cause follows.
inline constexpr std::string_view kFailed = "failed: ";

// The feature of a dump's notes on what came before memstat.
inline constexpr char kFeature[] = "attach";
// How the names start of the sites and the thread pool that stand for that memory.
inline constexpr std::string_view kEarlier = "(before memstat came";

}  // namespace memstat::agent
