#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "report/settings.hpp"
#include "shim/classify/frames.hpp"

namespace memstat::classify {

// Picks a site's frames from a stack that is given innermost first.
class SiteFrames {
 public:
  explicit SiteFrames(int depth) : depth_(depth) {}

  // False once it has enough.
  template <typename IsWrapper>
  bool add(FrameRecord& frame, IsWrapper is_wrapper) {
    if (size_ == 0 && wrappers_ < kMaxWrappers && is_wrapper(frame)) {
      ++wrappers_;
      last_wrapper_ = &frame;
      return true;
    }
    // Generated code has no name, so the wrapper that it called says more.
    if (size_ == 0 && frame.module == nullptr && last_wrapper_ != nullptr) frames_[size_++] = last_wrapper_;
    if (size_ < depth_) frames_[size_++] = &frame;
    return size_ < depth_ && frame.module != nullptr;
  }

  bool is_empty() const { return size_ == 0; }

  // Whatever the depth, a site ends with the function that a library called in the JVM, and that library.
  void add_call(FrameRecord& entry, FrameRecord& caller) {
    const auto has = [&](FrameRecord& frame) {
      return std::count(&frames_[0], &frames_[size_], &frame) != 0;
    };
    if (has(caller)) return;
    if (!has(entry)) frames_[size_++] = &entry;
    frames_[size_++] = &caller;
  }

  std::span<FrameRecord* const> kept() const {
    if (size_ == 0 && last_wrapper_ != nullptr) return {&last_wrapper_, 1};
    return {frames_.data(), size_};
  }

 private:
  static constexpr int kMaxWrappers = 16;

  std::size_t depth_;
  std::size_t size_ = 0;
  int wrappers_ = 0;
  FrameRecord* last_wrapper_ = nullptr;
  std::array<FrameRecord*, kMaxDepth + 2> frames_{};
};

}  // namespace memstat::classify
