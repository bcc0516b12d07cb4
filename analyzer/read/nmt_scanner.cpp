#include "analyzer/read/nmt_scanner.hpp"

#include "analyzer/read/own_sections.hpp"
#include "analyzer/read/text_reader.hpp"

namespace memstat {
namespace {

using Section = ReportBuilder::Section;

constexpr std::string_view kTitle = "Native Memory Tracking:";
// A title this near the end of the text, with no figures after it, is a report that was cut off.
constexpr std::size_t kCutTitleDistance = 256;

class Scanner {
 public:
  Scanner(std::string_view text, std::size_t choice, Moment moment)
      : text_(text), choice_(choice), moment_(moment) {}

  Scan run() && {
    while (at_ < text_.size()) {
      if (read_item()) {
        item_end_ = at_;
      } else {
        ++at_;
      }
    }
    end_report(titled_ && text_.size() - report_.start() < kCutTitleDistance);
    return std::move(scan_);
  }

 private:
  // True, with at_ past it, if an item starts at at_.
  bool read_item() {
    switch (text_[at_]) {
      case '(':
        return read_parenthesis();
      case '[':
        return read_address();
      case 'N':
        return read_title();
      case 'T':
        return read_total();
      case 'V':
        return read_heading("Virtual memory map:", Section::map);
      case 'D':
        return read_heading("Details:", Section::sites);
      case 'm':
        return read_total_part() || read_own_sections();
      default:
        return false;
    }
  }

  std::string_view rest() const { return text_.substr(at_); }
  std::string_view before() const { return text_.substr(item_end_, at_ - item_end_); }
  std::size_t offset_of(std::string_view rest) const { return text_.size() - rest.size(); }
  Cursor cursor(Bytes unit_bytes) const { return {rest(), unit_bytes, moment_}; }

  // Moves past a good item. A flawed one is noted, and its text is searched like any other.
  bool accept(const Cursor& item) {
    if (!report_.accept(item, at_, offset_of(item.rest()))) return false;
    at_ = offset_of(item.rest());
    return true;
  }

  void end_report(bool even_if_empty) {
    if (report_.is_empty() && !scan_.stray_problem) scan_.stray_problem = report_.problem();
    const bool unreadable = report_.problem() && report_.problem()->weight == Problem::Weight::unreadable;
    if (report_.is_empty() && (!even_if_empty || unreadable)) return;
    scan_.starts.push_back(report_.start());
    if (choice_ == scan_.starts.size() || choice_ == kLastReport) scan_.chosen = std::move(report_);
  }

  void start_report(bool titled) {
    end_report(false);
    report_ = ReportBuilder(at_);
    titled_ = titled;
  }

  // What came before the first figures of a report without a title was no part of it.
  void start_report_if_none() {
    if (!titled_ && report_.is_empty()) start_report(false);
  }

  bool read_title() {
    if (!rest().starts_with(kTitle)) return false;
    start_report(true);
    at_ += kTitle.size();
    return true;
  }

  bool read_total() {
    Cursor item = cursor(report_.has_rows() ? 0 : report_.unit_bytes());
    if (!item.take("Total:") || !Cursor(item).take("reserved=")) return false;
    if (report_.has_rows() || (!titled_ && report_.is_empty())) start_report(false);
    prefix_ = LinePrefix(before());
    const std::size_t offset = at_;
    const Space total = item.space();
    item.expect_more_text();
    if (!accept(item)) return false;
    report_.set_total(total, offset);
    return true;
  }

  bool read_total_part() {
    if (!report_.has_total() || report_.has_rows()) return false;
    Cursor item = cursor(report_.unit_bytes());
    if ((item.take("malloc:") || item.take("malloc=")) && item.at_digit()) {
      Blocks blocks{.bytes = item.amount()};
      if (Cursor(item).take("#")) blocks.count = item.count();
      if (item.take(", peak=")) {
        blocks.peak_bytes = item.plain_amount();
        if (Cursor(item).take("#")) blocks.peak_count = item.count();
      }
      item.expect_more_text();
      if (!accept(item)) return false;
      report_.set_total_malloc(blocks);
      return true;
    }
    if (!item.take("mmap:")) return false;
    const Space space = item.space();
    item.expect_more_text();
    if (!accept(item)) return false;
    report_.set_total_mmap(space);
    return true;
  }

  bool read_heading(std::string_view heading, Section section) {
    if (!rest().starts_with(heading) || report_.is_empty()) return false;
    // Other programs print "Details:" too. NMT's comes after the map.
    if (report_.section() != (section == Section::map ? Section::summary : Section::map)) return false;
    at_ += heading.size();
    report_.enter(section, at_);
    return true;
  }

  bool read_own_sections() {
    if (!report_.has_total() || report_.section() >= Section::own || !starts_own_sections(rest()))
      return false;
    const std::size_t start = at_;
    while (!rest().empty() && !rest().starts_with(kEndOfReport) && !rest().starts_with(kTitle)) {
      ++at_;
    }
    const bool whole = rest().starts_with(kEndOfReport);
    if (whole) at_ += kEndOfReport.size();
    report_.set_own_sections(text_.substr(start, at_ - start), whole, at_ - 1);
    return true;
  }

  bool read_address() {
    std::string_view text = rest();
    if (std::optional<Frame> frame = take_frame(text)) {
      report_.add_frame(std::move(*frame), at_, offset_of(text));
    } else if (std::optional<MapLine> line = take_map_line(text)) {
      report_.add_map_line(*line);
    } else {
      return false;
    }
    at_ = offset_of(text);
    return true;
  }

  bool read_parenthesis() {
    Cursor item = cursor(report_.unit_bytes());
    item.allow_line_breaks();
    item.take("(");
    if (read_end_of_sites(item)) return true;
    if (report_.awaits_site(at_)) return read_site(item);
    if (Cursor(item).take("reserved=") && !report_.awaits_space()) return read_head();
    return report_.read_sub_line(item) && accept(item);
  }

  bool read_end_of_sites(Cursor item) {
    if (report_.section() != Section::sites && report_.section() != Section::map) return false;
    if (!item.at_digit()) return false;
    const std::size_t digits = item.rest().find_first_not_of("0123456789");
    if (digits == std::string_view::npos || !item.rest().substr(digits).starts_with(" call sites"))
      return false;
    at_ = offset_of(item.rest());
    report_.enter(Section::past_sites, at_);
    return true;
  }

  bool read_site(Cursor item) {
    std::optional<Site> site = read_site_amounts(item);
    if (!site || !accept(item)) return false;
    report_.add_site(std::move(*site));
    return true;
  }

  bool read_head() {
    const std::string_view name = prefix_.category_name(before());
    if (name.empty()) return false;
    const auto& categories = report_.snapshot().categories;
    if (report_.section() != Section::summary || (!categories.empty() && categories[0].name == name)) {
      start_report(false);
    }
    start_report_if_none();

    Cursor item = cursor(report_.unit_bytes());
    item.allow_line_breaks();
    item.take("(");
    const Space space = item.space();
    Category category{.name = std::string(name),
                      .reserved_bytes = space.reserved_bytes,
                      .committed_bytes = space.committed_bytes};
    if (item.take(", readonly=")) category.readonly_bytes = item.plain_amount();
    item.expect(")");
    const std::size_t offset = at_;
    if (!accept(item)) return false;
    report_.add_category(std::move(category), offset);
    return true;
  }

  std::string_view text_;
  std::size_t choice_;
  Moment moment_;
  std::size_t at_ = 0;
  std::size_t item_end_ = 0;
  Scan scan_;
  ReportBuilder report_{0};
  bool titled_ = false;
  LinePrefix prefix_;
};

}  // namespace

Scan scan_reports(std::string_view text, std::size_t choice, Moment moment) {
  return Scanner(text, choice, moment).run();
}

}  // namespace memstat
