// Who is behind what a subject gained from one dump to another.
#pragma once

#include <optional>
#include <string>

#include "analyzer/compare/sites.hpp"
#include "analyzer/explain/java_code.hpp"
#include "analyzer/explain/libraries.hpp"
#include "analyzer/explain/record.hpp"

namespace memstat::explanation {

struct Window {
  const Snapshot* before = nullptr;
  const Snapshot* after = nullptr;
  // Where `before` lacks what was there at first, the blocks from before memstat came are still no gain.
  bool leaves_out_earlier = false;
};

// What makes one site or caller larger than another.
enum class Measure { bytes, blocks };

// The stacks that share a line of the user's.
struct Caller {
  // The largest of them.
  Stack stack;
  // Where the user's frame is in it. Its size, if there is none.
  std::size_t app_index = 0;
  Bytes bytes = 0;
  Count count = 0;
  Library library;

  std::string app_method() const { return app_index < stack.size() ? stack[app_index] : ""; }
  // What the user's code called.
  std::string api() const { return app_index > 0 && app_index < stack.size() ? stack[app_index - 1] : ""; }
  // Whether that makes an object, as opposed to using one.
  bool opens() const;
  // The user's line, or else the best that there is.
  std::string line() const { return app_index < stack.size() ? stack[app_index] : first_outside_jdk(stack); }
};

struct PoolChange {
  ThreadPool now;
  Bytes bytes = 0;
  Count threads = 0;
};

// Each part is there only if it has a fair share: a smaller one would point at a bystander.
struct Culprit {
  Memory memory = Memory::native;
  // Its fields are filled in for every kind of memory, with or without a caller.
  Library library;
  std::optional<SiteChange> site;
  std::optional<PoolChange> pool;
  std::optional<Caller> largest;
  std::optional<Caller> second;
  // Where the objects or classes that `largest` uses were made, if that is another line.
  std::optional<Caller> opener;

  // The line to fix.
  const std::optional<Caller>& caller() const { return opener ? opener : largest; }
};

// Whether the application allocates such memory itself, block by block.
bool is_applications(Memory memory);
// HotSpot's own categories also hold what it allocates on request, and on JDK 8 direct memory.
bool may_be_requested(Memory memory);
// Whether the application allocated it here, or had the JVM do so.
bool is_requested(const Culprit& culprit);

// As far as the category alone can tell.
Memory memory_of(const Subject& subject, const Snapshot& dump);

// `hint` is further text for the `native` words of libraries.toml to match.
Culprit find_culprit(const AppCode& app, const Subject& subject, Window window,
                     Measure measure = Measure::bytes, const std::string& hint = "");

}  // namespace memstat::explanation
