// Whose code is whose. A frame is as in JavaCaller: "java.util.zip.Deflater.<init>(Deflater.java:206)".
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/snapshot.hpp"

namespace memstat::explanation {

using Stack = std::vector<std::string>;

// "java.util.zip.Deflater.<init>", "java.util.zip.Deflater" and "Deflater.<init>"
std::string_view method_of(std::string_view frame);
std::string_view class_of(std::string_view frame);
std::string_view short_method_of(std::string_view frame);

// Whether the method's name says that it makes something: a constructor, openReader, newIterator.
bool is_opener(std::string_view frame);

bool is_jdk_frame(std::string_view frame);

// The innermost frame that is not the JDK's own, or else the outermost.
std::string first_outside_jdk(const Stack& stack);

class AppCode {
 public:
  // Without packages, the user's code is that of the main class's organisation, or else of no known library.
  AppCode(std::span<const Snapshot> dumps, std::vector<std::string> packages);

  // The innermost frame of the user's own code, or the end.
  Stack::const_iterator find_in(const Stack& stack) const;

 private:
  // Whether there is a line that somebody could edit.
  bool has_source(std::string_view frame) const;

  std::vector<std::string> packages_;
  std::set<std::string, std::less<>> main_roots_;
  // Names of which there are many classes, with # for each number.
  std::set<std::string, std::less<>> generated_;
};

}  // namespace memstat::explanation
