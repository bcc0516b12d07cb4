#include "analyzer/live/screen.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace memstat {
namespace {

// The alternate screen, no cursor and no line wrap; and the reverse.
constexpr const char* kEnter = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr const char* kLeave = "\x1b[?7h\x1b[?25h\x1b[?1049l";

volatile std::sig_atomic_t wants_to_stop = 0;

void put(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

std::size_t window_rows() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
}

}  // namespace

bool is_drawable(int descriptor) {
  const char* type = std::getenv("TERM");
  return isatty(descriptor) != 0 && type != nullptr && std::string_view(type) != "dumb";
}

Screen::Screen() {
  // Having a handler is what makes a resize end the wait for a key.
  std::signal(SIGWINCH, [](int) {});
  enter();
}

Screen::~Screen() {
  leave();
}

void Screen::enter() {
  if (termios mode{}; tcgetattr(STDIN_FILENO, &mode) == 0) {
    keyboard_ = mode;
    mode.c_lflag &= ~(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  }
  std::signal(SIGTSTP, [](int) { wants_to_stop = 1; });
  put(kEnter);
}

void Screen::leave() const {
  put(kLeave);
  if (keyboard_) tcsetattr(STDIN_FILENO, TCSAFLUSH, &*keyboard_);
  std::signal(SIGTSTP, SIG_DFL);
}

void Screen::draw(const std::vector<std::string>& lines, std::size_t highlighted_line) const {
  std::size_t rows = window_rows();
  std::string frame;
  for (std::size_t row = 0; row < rows; ++row) {
    std::string_view text;
    if (row + 1 < lines.size()) text = lines[row];
    if (row + 1 == rows) text = lines.back();
    frame +=
        fmt::format("\x1b[{};1H\x1b[K{}{}\x1b[m", row + 1, row == highlighted_line ? "\x1b[7m" : "", text);
  }
  put(frame);
}

std::optional<char> Screen::await_key(std::chrono::milliseconds timeout) {
  if (wants_to_stop != 0) {
    wants_to_stop = 0;
    leave();
    std::raise(SIGTSTP);
    enter();
    return std::nullopt;
  }
  pollfd input{.fd = keyboard_ ? STDIN_FILENO : -1, .events = POLLIN};
  if (poll(&input, 1, static_cast<int>(timeout.count())) <= 0) return std::nullopt;
  if (char key = 0; read(STDIN_FILENO, &key, 1) == 1) return key;
  keyboard_.reset();
  return std::nullopt;
}

}  // namespace memstat
