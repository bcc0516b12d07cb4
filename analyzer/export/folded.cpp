#include "analyzer/export/folded.hpp"

namespace memstat {

std::string export_folded(std::span<const Stack> stacks) {
  std::string text;
  for (const Stack& stack : stacks) {
    for (const std::string& frame : stack.frames) {
      for (char byte : frame) {
        // The format has no way to quote its separator.
        text += byte == ';' ? "\\x3b" : std::string_view(&byte, 1);
      }
      text += &frame == &stack.frames.back() ? ' ' : ';';
    }
    text += std::to_string(stack.bytes) + '\n';
  }
  return text;
}

}  // namespace memstat
