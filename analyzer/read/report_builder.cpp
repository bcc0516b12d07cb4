#include "analyzer/read/report_builder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/error.hpp"
#include "analyzer/read/completeness.hpp"
#include "analyzer/read/own_sections.hpp"

namespace memstat {
namespace {

using Weight = Problem::Weight;

// More text than this after a frame is more than a prefix. Thread dumps, too, have addresses in brackets.
constexpr std::size_t kMaxFrameGap = 512;
// How much the prefixes of two lines can differ in length.
constexpr std::size_t kGapSlack = 16;

Problem problem_of(Flaw flaw, std::size_t offset) {
  switch (flaw) {
    case Flaw::separator:
      return {Weight::unreadable, offset,
              "a number has a separator, which NMT never prints; remove them all"};
    case Flaw::too_large:
      return {Weight::unreadable, offset, "a number is too large to be true"};
    default:
      return {Weight::incomplete, offset, "the line is cut off or damaged"};
  }
}

}  // namespace

bool ReportBuilder::accept(const Cursor& cursor, std::size_t offset, std::size_t end) {
  if (!cursor.ok()) {
    add_problem(problem_of(cursor.flaw(), offset));
    return false;
  }
  if (scale_.retyping_error_bytes() == 0 && cursor.scale().retyping_error_bytes() > 0) {
    add_problem({Weight::imprecise, offset, "a size has been retyped, so the figures are only approximate"});
  }
  scale_ = cursor.scale();
  is_diff_ |= cursor.saw_change();
  end_ = end;
  return true;
}

void ReportBuilder::add_problem(Problem problem) {
  if (!problem_ || problem.weight > problem_->weight) problem_ = std::move(problem);
}

void ReportBuilder::enter(Section section, std::size_t offset) {
  section_ = section;
  has_map_ |= section == Section::map;
  has_site_list_ |= section == Section::sites;
  frames_.clear();
  region_takes_frames_ = false;
  end_ = offset;
}

void ReportBuilder::set_total(const Space& total, std::size_t offset) {
  if (has_total_) return add_problem({Weight::incomplete, offset, "a second Total line; the first is used"});
  has_total_ = true;
  snapshot_.total = total;
}

void ReportBuilder::add_category(Category category, std::size_t offset) {
  check_sub_lines(false);
  sub_lines_ = {};
  frames_.clear();
  if (snapshot_.categories.size() == kMaxCategories) {
    add_problem({Weight::unreadable, offset, fmt::format("more than {} categories", kMaxCategories)});
  } else if (!names_.insert(category.name).second) {
    add_problem(
        {Weight::incomplete, offset, fmt::format("a second line for {}; the first is used", category.name)});
  } else {
    snapshot_.categories.push_back(std::move(category));
    head_offsets_.push_back(offset);
  }
}

bool ReportBuilder::read_sub_line(Cursor& cursor, bool in_prose) {
  // From JDK 17 this heading, which has no colon, marks a diff even if nothing has changed.
  const bool marks_diff = cursor.sees("metadata)");
  if (section_ != Section::summary || snapshot_.categories.empty() ||
      !sub_lines_.read(cursor, snapshot_.categories.back(), in_prose)) {
    return false;
  }
  is_diff_ |= marks_diff;
  return true;
}

void ReportBuilder::check_sub_lines(bool is_last) {
  if (snapshot_.categories.empty()) return;
  const std::string& name = snapshot_.categories.back().name;
  // The text after a report can quote any of its lines.
  if (!is_last && !sub_lines_.repeated().empty()) {
    add_problem({Weight::incomplete, head_offsets_.back(),
                 fmt::format("{} has {}", name, fmt::join(sub_lines_.repeated(), " and "))});
  } else if (const std::optional<std::string> missing = sub_lines_.missing()) {
    add_problem(
        {Weight::incomplete, head_offsets_.back(), fmt::format("{} lacks its {} line", name, *missing)});
  }
}

void ReportBuilder::add_map_line(const MapLine& line) {
  if (section_ == Section::summary) enter(Section::map, end_);
  if (section_ != Section::map) return;
  region_takes_frames_ = line.reserved;
  if (line.reserved) snapshot_.regions.push_back({.range = line.range, .category = line.category});
  if (!line.committed || snapshot_.regions.empty()) return;
  // "reserved and committed" can be followed by the same bytes again, in pieces.
  std::vector<AddressRange>& committed = snapshot_.regions.back().committed;
  if (committed.empty() || committed[0] != snapshot_.regions.back().range) committed.push_back(line.range);
}

void ReportBuilder::add_frame(Frame frame, std::size_t offset, std::size_t end) {
  if (section_ > Section::sites || (section_ == Section::map && !region_takes_frames_)) return;
  if (section_ == Section::summary && !awaits_site(offset)) frames_.clear();
  if (frames_.empty()) frames_gap_ = offset - end_;
  std::vector<Frame>& frames = section_ == Section::map ? snapshot_.regions.back().frames : frames_;
  if (frames.size() < kMaxFrames) {
    frames.push_back(std::move(frame));
  } else if (section_ != Section::summary) {
    add_problem({Weight::unreadable, offset, fmt::format("a stack of more than {} frames", kMaxFrames)});
  }
  frames_end_ = end;
}

bool ReportBuilder::awaits_site(std::size_t offset) const {
  return section_ == Section::sites || (!frames_.empty() && offset - frames_end_ <= kMaxFrameGap);
}

void ReportBuilder::add_site(Site site) {
  section_ = Section::sites;
  site_gap_ = frames_gap_;
  if (site.category.empty()) site.category = category::kUnknown;
  site.frames.assign(std::make_move_iterator(frames_.begin()), std::make_move_iterator(frames_.end()));
  frames_.clear();
  snapshot_.sites.push_back(std::move(site));
}

void ReportBuilder::set_own_sections(std::string_view text, bool whole, std::size_t end) {
  own_sections_ = text;
  enter(whole ? Section::ended : Section::own, end);
}

void ReportBuilder::check_completeness(const Snapshot* baseline) {
  const auto incomplete = [&](std::size_t offset, std::string cause) {
    add_problem({Weight::incomplete, offset, std::move(cause)});
  };
  if (!has_total_) {
    incomplete(start_, "the report starts after its Total line");
    for (const Category& category : snapshot_.categories) {
      snapshot_.total.reserved_bytes += category.reserved_bytes;
      snapshot_.total.committed_bytes += category.committed_bytes;
    }
    return;
  }
  const bool ours = snapshot_.source == Source::memstat;
  // A small program can have no category at all at a coarse scale.
  if (!ours || !snapshot_.categories.empty()) {
    if (std::optional<SumMismatch> mismatch =
            check_sums(snapshot_, baseline, scale_.retyping_error_bytes())) {
      add_problem({mismatch->heads_are_confirmed ? Weight::inconsistent : Weight::incomplete,
                   mismatch->category ? head_offsets_[*mismatch->category] : end_, mismatch->cause});
    }
  }
  check_sub_lines(true);
  if (!ours) {
    check_site_list();
  } else if (section_ != Section::ended) {
    incomplete(end_, fmt::format("the text stops before \"{}\"", kEndOfReport));
  }
}

void ReportBuilder::check_site_list() {
  if (section_ == Section::past_sites) return;
  if (!frames_.empty() && (is_diff_ || section_ == Section::sites) &&
      frames_gap_ <= (snapshot_.sites.empty() ? kMaxFrameGap : site_gap_ + kGapSlack)) {
    add_problem({Weight::incomplete, frames_end_ - 1, "the last call site has no amounts"});
  }
  if (!has_map_) return;
  // The sites of mappings come last, and hold the same bytes as the map.
  double missing_units = 0;
  const auto unit_bytes = static_cast<double>(snapshot_.unit_bytes);
  const double rounding_units = snapshot_.unit_bytes == 1 ? 0 : 0.5;
  for (const Region& region : snapshot_.regions) {
    missing_units += static_cast<double>(region.range.end - region.range.start) / unit_bytes;
  }
  for (const Site& site : snapshot_.sites) {
    if (site.mmap)
      missing_units -= static_cast<double>(site.mmap->reserved_bytes) / unit_bytes + rounding_units;
  }
  if (!has_site_list_ || missing_units > 0) {
    add_problem({Weight::incomplete, end_, "the list of call sites stops early"});
  }
}

Report ReportBuilder::finish(const std::function<std::size_t(std::size_t)>& line_at,
                             const Snapshot* baseline) && {
  snapshot_.unit_bytes = std::max<Bytes>(scale_.unit_bytes, 1);
  if (!own_sections_.empty() || names_.contains(category::kMemstat)) snapshot_.source = Source::memstat;
  check_completeness(baseline);

  Report report{.snapshot = std::move(snapshot_),
                .scale_bytes = std::max<Bytes>(scale_.unit_bytes, 1),
                .retyping_error_bytes = scale_.retyping_error_bytes()};
  if (has_map_ || has_site_list_ || !report.snapshot.sites.empty()) report.level = Level::detail;
  if (!own_sections_.empty()) read_own_sections(own_sections_, report);
  if (problem_) {
    std::string reason = fmt::format("line {}: {}", line_at(problem_->offset), problem_->cause);
    if (problem_->weight == Weight::unreadable) throw InputError(reason);
    report.snapshot.incomplete |= problem_->weight == Weight::incomplete;
    report.adds_up = problem_->weight != Weight::inconsistent;
    report.snapshot.notes.push_back({kTextFeature, std::move(reason)});
  }
  return report;
}

}  // namespace memstat
