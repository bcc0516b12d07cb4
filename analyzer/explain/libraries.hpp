// What we know of libraries, from libraries.toml, which describes each field.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

namespace memstat::explanation {

// What a category's memory is, as far as rules and advice go.
enum class Memory { native, direct, zlib, mapped, threads, classes, compiler, heap, unsplit, jvm };
constexpr auto names_of(Memory) {
  return std::array{"native",  "direct",   "zlib", "mapped",  "threads",
                    "classes", "compiler", "heap", "unsplit", "jvm"};
}

// What a garbage collection does for memory that was not released.
enum class Collection { unknown, never, backstop, by_design };
constexpr auto names_of(Collection) {
  return std::array{"", "never", "backstop", "by-design"};
}

// Whose doing a block is: the allocating stack's, that of all who use a pool, or a caller's of the JVM.
enum class Blame { unknown, stack, pool, caller };
constexpr auto names_of(Blame) {
  return std::array{"", "stack", "pool", "caller"};
}

struct Library {
  std::string name;
  std::string object;
  std::string leak;
  std::string leak_without_jvm;
  std::string bound;
  std::string waits;
  Collection collection = Collection::unknown;
  Blame blame = Blame::unknown;
  bool operator==(const Library&) const = default;
};

// `native` is the category and the call site. `frames` are those between the user's code and the allocation.
Library look_up_library(Memory memory, std::string_view native, std::span<const std::string> frames);

// Whether the frame is in a package that belongs to the JDK or to a known library.
bool is_library_frame(std::string_view frame);

}  // namespace memstat::explanation
