#include "report/holders.hpp"

#include <fmt/format.h>

#include <string_view>

namespace memstat {
namespace {

// The last `parts` dotted parts of a name.
std::string_view last_parts(std::string_view name, int parts) {
  std::size_t dot = name.size();
  while (parts-- > 0) {
    dot = dot == 0 ? std::string_view::npos : name.rfind('.', dot - 1);
    if (dot == std::string_view::npos) return name;
  }
  return name.substr(dot + 1);
}

std::string_view class_of(std::string_view step) {
  return step.substr(0, step.rfind('.'));
}

std::string with_commas(Count count) {
  std::string digits = fmt::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) {
    digits.insert(at, 1, ',');
  }
  return digits;
}

}  // namespace

std::string held_by(const Holder& holder) {
  if (holder.state != BlockState::held || holder.path.empty() || holder.root == RootKind::unknown) return "";
  if (holder.root == RootKind::thread_local_variable && holder.path.size() > 1) {
    return fmt::format("{} of {}", holder.path[1], holder.path[0]);
  }
  return holder.path[0];
}

std::string describe_path(const Holder& holder) {
  if (holder.path.empty()) return holder.holder;
  std::string text = holder.path[0] + (holder.root == RootKind::static_field ? " (static)" : "");
  if (holder.root == RootKind::library || holder.root == RootKind::native_memory) return text;
  if (holder.path.size() == 1 && class_of(holder.path[0]) == holder.holder) return text;
  std::string_view last = last_parts(holder.holder, 1);
  for (std::size_t index = 1; index < holder.path.size(); ++index) {
    const std::string_view step = holder.path[index];
    const Count entries = index < holder.entries.size() ? holder.entries[index] : 0;
    if (index == 1 && holder.root == RootKind::thread_local_variable) {
      text += fmt::format(" > {} (ThreadLocal)", step);
    } else if (entries != 0) {
      text += fmt::format(" > {}, {} {}", last_parts(class_of(step), 1), with_commas(entries),
                          entries == 1 ? "entry" : "entries");
    } else if (index + 1 == holder.path.size() &&
               holder.holder.starts_with(std::string(class_of(step)) + '$')) {
      // A class's own helper, such as Deflater's ZStreamRef, tells a reader nothing.
      last = last_parts(class_of(step), 1);
    } else {
      text += fmt::format(" > {}", last_parts(step, 2));
    }
  }
  return last.empty() ? text : fmt::format("{} > {}", text, last);
}

}  // namespace memstat
