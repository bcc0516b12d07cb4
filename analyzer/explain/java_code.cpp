#include "analyzer/explain/java_code.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "analyzer/explain/libraries.hpp"

namespace memstat::explanation {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr Count kManyAlike = 20;

std::string_view before_last_dot(std::string_view name) {
  return name.substr(0, name.rfind('.') == kNone ? 0 : name.rfind('.'));
}

template <std::size_t N>
bool starts_with_any(std::string_view text, const std::array<const char*, N>& prefixes) {
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return text.starts_with(prefix); });
}

// "(" begins a remark, and "..." stands for frames that were left out.
bool is_method(std::string_view frame) {
  return !frame.empty() && frame.front() != '(' && frame.front() != '.';
}

bool is_native(std::string_view frame) {
  return frame.ends_with("(Native Method)");
}

// "Script12" gives "Script#".
std::string without_numbers(std::string_view name) {
  std::string text;
  for (const char letter : name) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !text.ends_with('#')) text += is_digit ? '#' : letter;
  }
  return text;
}

// The part of the package that names an organisation: "com.shop", "io.github.someone", "shop" or "".
std::string_view root_of(std::string_view frame) {
  const std::string_view package = before_last_dot(class_of(frame));
  const bool is_hosted =
      starts_with_any(package, std::array{"com.github.", "io.github.", "com.gitlab.", "uk.co."});
  std::size_t end = package.find('.');
  for (int more = is_hosted ? 2 : end <= 3 ? 1 : 0; more > 0 && end != kNone; --more) {
    end = package.find('.', end + 1);
  }
  return package.substr(0, end);
}

bool is_in(std::string_view frame, const std::string& package) {
  return frame.starts_with(package) && frame.find_first_of(".$(", package.size()) == package.size();
}

}  // namespace

std::string_view method_of(std::string_view frame) {
  return frame.substr(0, frame.find('('));
}

std::string_view class_of(std::string_view frame) {
  return before_last_dot(method_of(frame));
}

std::string_view short_method_of(std::string_view frame) {
  return method_of(frame).substr(class_of(frame).rfind('.') + 1);
}

bool is_opener(std::string_view frame) {
  return starts_with_any(method_of(frame).substr(method_of(frame).rfind('.') + 1),
                         std::array{"<init>", "new", "open", "create", "prepare", "alloc", "malloc", "init",
                                    "make", "connect", "getConnection", "build", "iterator"});
}

bool is_jdk_frame(std::string_view frame) {
  return starts_with_any(frame, std::array{"java.", "javax.", "jdk.", "sun.", "com.sun."});
}

std::string first_outside_jdk(const Stack& stack) {
  const auto found = std::ranges::find_if(
      stack, [](const std::string& frame) { return is_method(frame) && !is_jdk_frame(frame); });
  return found != stack.end() ? *found : stack.empty() ? "" : stack.back();
}

AppCode::AppCode(std::span<const Snapshot> dumps, std::vector<std::string> packages)
    : packages_(std::move(packages)) {
  for (const ClassGroup& group : dumps.back().class_groups) {
    // Anonymous classes differ only by number too, but have a source.
    if (group.classes >= kManyAlike && group.name.find('#') != kNone && !group.name.ends_with("$#"))
      generated_.insert(group.name);
  }
  for (const Snapshot* dump : {&dumps.front(), &dumps.back()}) {
    for (const JavaCaller& caller : dump->java_callers) {
      for (const std::string& frame : caller.frames) {
        if (method_of(frame).ends_with(".main") && !is_library_frame(frame))
          main_roots_.emplace(root_of(frame));
      }
    }
  }
}

bool AppCode::has_source(std::string_view frame) const {
  return is_method(frame) && !is_native(frame) && frame.find("$$") == kNone &&
         frame.find("$Proxy") == kNone &&
         (generated_.empty() || !generated_.contains(without_numbers(class_of(frame))));
}

Stack::const_iterator AppCode::find_in(const Stack& stack) const {
  if (!packages_.empty()) {
    return std::ranges::find_if(stack, [&](const std::string& frame) {
      return has_source(frame) && std::ranges::any_of(packages_, [&](const std::string& package) {
               return is_in(frame, package);
             });
    });
  }
  const auto first = [&](const auto& is_wanted) {
    return std::ranges::find_if(stack, [&](const std::string& frame) {
      return has_source(frame) && !is_library_frame(frame) && is_wanted(root_of(frame));
    });
  };
  auto found = first([&](std::string_view root) { return main_roots_.contains(root); });
  // A package that has the native method is a library's, if other code calls it.
  if (found == stack.end() && !stack.empty() && is_native(stack.front())) {
    found = first([&](std::string_view root) { return root != root_of(stack.front()); });
  }
  return found != stack.end() ? found : first([](std::string_view) { return true; });
}

}  // namespace memstat::explanation
