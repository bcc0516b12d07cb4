// What the parts of the text report share.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "report/sink.hpp"
#include "report/snapshot.hpp"
#include "report/units.hpp"

namespace memstat {

class Page {
 public:
  Page(const Sink& sink, Bytes scale_bytes) : sink_(sink), scale_bytes_(scale_bytes) {}

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    write_line(sink_, format, std::forward<Arguments>(arguments)...);
  }

  // Starts a section of our own.
  void heading(std::string_view title) const { line("\nmemstat {}", title); }
  // A label, an amount and a remark, in columns.
  void row(std::string_view label, Bytes bytes, std::string_view remark = "") const;
  // Ends a table that was cut to `shown` of its `rows`.
  void left_out(std::size_t rows, std::size_t shown) const;

  std::string_view unit() const { return scale_name(scale_bytes_); }
  bool is_visible(Bytes bytes) const { return in_scale(bytes, scale_bytes_) != 0; }
  std::string amount(Bytes bytes) const { return format_in_scale(bytes, scale_bytes_); }
  // "reserved=8KB, committed=4KB"
  std::string reserved_committed(Bytes reserved_bytes, Bytes committed_bytes) const;

 private:
  const Sink& sink_;
  Bytes scale_bytes_;
};

// The host's text as part of one line, where no NMT parser can take it for a category's figures.
std::string inert(std::string_view text);

// NMT's parts.
void write_summary(const Snapshot& snapshot, const Page& page);
void write_detail(const Snapshot& snapshot, const Page& page);
// "[0x00007f0000103010]deflate+0x10 in libz.so.1"
std::string frame_line(const Frame& frame);
// " #3", or nothing for no blocks.
std::string count_suffix(const Blocks& blocks);
// " (at peak)", " (peak=9KB #3)", or nothing where the peak is not known.
std::string peak_suffix(const Blocks& blocks, const Snapshot& snapshot, const Page& page);

// Ours. Each but the first is left out when it is empty. No line starts with a dash, even after its indent.
void write_process(const Snapshot& snapshot, const Page& page);
void write_resident(const Snapshot& snapshot, const Page& page);
void write_cgroup(const Snapshot& snapshot, const Page& page);
void write_class_loaders(const Snapshot& snapshot, const Page& page);
void write_owners(const Snapshot& snapshot, const Page& page);
void write_holders(const Snapshot& snapshot, const Page& page);
void write_jit(const Snapshot& snapshot, const Page& page);

}  // namespace memstat
