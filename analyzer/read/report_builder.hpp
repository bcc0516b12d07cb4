#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/read/nmt_addresses.hpp"
#include "analyzer/read/nmt_items.hpp"
#include "analyzer/read/nmt_names.hpp"
#include "analyzer/read/report.hpp"

namespace memstat {

inline constexpr std::size_t kMaxFrames = 1024;

// Something wrong at an offset in the text.
struct Problem {
  enum class Weight { imprecise, inconsistent, incomplete, unreadable };
  Weight weight = Weight::incomplete;
  std::size_t offset = 0;
  std::string cause;
};

// One report while its items arrive, in the order of the text.
class ReportBuilder {
 public:
  enum class Section { summary, map, sites, past_sites, own, ended };

  explicit ReportBuilder(std::size_t start) : start_(start), end_(start) {}

  std::size_t start() const { return start_; }
  Section section() const { return section_; }
  const Snapshot& snapshot() const { return snapshot_; }
  bool is_diff() const { return is_diff_; }
  bool has_total() const { return has_total_; }
  bool has_rows() const { return !snapshot_.categories.empty() || !snapshot_.sites.empty(); }
  bool is_empty() const { return !has_total_ && !has_rows() && snapshot_.regions.empty(); }
  Scale scale() const { return scale_; }
  const Names& names() const { return names_; }
  const std::optional<Problem>& problem() const { return problem_; }

  // Each item from `offset` to `end` is announced here. False, with the problem noted, for a flawed one.
  bool accept(const Cursor& cursor, std::size_t offset, std::size_t end);
  // Only the first of the weightiest kind is kept.
  void add_problem(Problem problem);
  void enter(Section section, std::size_t offset);

  void set_total(const Space& total, std::size_t offset);
  void set_total_malloc(const Blocks& blocks) { snapshot_.total_malloc = blocks; }
  void set_total_mmap(const Space& space) { snapshot_.total_mmap = space; }
  void add_category(Category category, std::size_t offset);
  bool read_sub_line(Cursor& cursor, bool in_prose);
  bool awaits_space() const { return sub_lines_.awaits_space(); }

  void add_map_line(const MapLine& line);
  void add_frame(Frame frame, std::size_t offset, std::size_t end);
  // Whether a line with amounts at `offset` closes a call site, rather than being a category's.
  bool awaits_site(std::size_t offset) const;
  void add_site(Site site);
  void set_own_sections(std::string_view text, bool whole, std::size_t end);

  // `line_at` gives the number of the line at an offset. `baseline` is the other moment of a diff, or null.
  // Throws InputError, which names no file.
  Report finish(const std::function<std::size_t(std::size_t)>& line_at, const Snapshot* baseline) &&;

 private:
  void check_sub_lines(bool is_last);
  void check_completeness(const Snapshot* baseline);
  void check_site_list();

  std::size_t start_;
  std::size_t end_;
  Section section_ = Section::summary;
  Snapshot snapshot_{.source = Source::nmt};
  Scale scale_;
  bool has_total_ = false;
  bool has_map_ = false;
  bool has_site_list_ = false;
  bool is_diff_ = false;
  std::optional<Problem> problem_;
  Names names_;
  // Of each category's head.
  std::vector<std::size_t> head_offsets_;
  SubLines sub_lines_;
  // The frames since the last closing line, and where the last of them ended.
  std::vector<Frame> frames_;
  std::size_t frames_end_ = 0;
  // The length of the text before those frames, and before the previous site's.
  std::size_t frames_gap_ = 0;
  std::size_t site_gap_ = 0;
  bool region_takes_frames_ = false;
  std::string_view own_sections_;
};

}  // namespace memstat
