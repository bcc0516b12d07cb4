#pragma once

#include <termios.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace memstat {

// Whether it is a terminal that can be drawn on.
bool is_drawable(int descriptor);

// The terminal's alternate screen, with keys read one by one. The destructor puts all back.
class Screen {
 public:
  Screen();
  ~Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;

  // Lines past the window's end are cut, but for the last, which goes at its foot.
  void draw(const std::vector<std::string>& lines, std::size_t highlighted_line) const;
  // Comes back early, and empty, when the window must be drawn again.
  std::optional<char> await_key(std::chrono::milliseconds timeout);

 private:
  void enter();
  void leave() const;

  // Empty where standard input is no terminal, or has closed.
  std::optional<termios> keyboard_;
};

}  // namespace memstat
