#pragma once

#include <chrono>
#include <string>

namespace memstat {

// A line on stderr that says what a command waits for, and for how long. It appears only on a terminal and
// once the wait is long enough to notice. The destructor erases it.
class Progress {
 public:
  explicit Progress(std::string activity);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Call it at each turn of the waiting loop.
  void update();

 private:
  std::string activity_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::seconds shown_{0};
};

}  // namespace memstat
