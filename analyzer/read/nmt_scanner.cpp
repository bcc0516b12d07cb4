#include "analyzer/read/nmt_scanner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analyzer/read/own_sections.hpp"
#include "analyzer/read/text_reader.hpp"
#include "report/strings.hpp"

namespace memstat {
namespace {

using Section = ReportBuilder::Section;

constexpr std::string_view kTitle = "native memory tracking:";
// A title this near the end of the text, with no figures after it, is a report that was cut off.
constexpr std::size_t kCutTitleDistance = 256;
// Enough for a logger's prefix, a name and its markup.
constexpr std::size_t kMaxLeadSize = 768;

class Scanner {
 public:
  Scanner(std::string_view text, std::size_t choice, Moment moment)
      : text_(text), choice_(choice), moment_(moment) {}

  Scan run() && {
    while (at_ < text_.size()) {
      if (may_start_item() && (skip_repetition() || read_and_remember_item())) {
        item_end_ = at_;
      } else {
        ++at_;
      }
    }
    end_report(titled_ && text_.size() - report_.start() < kCutTitleDistance);
    return std::move(scan_);
  }

 private:
  bool may_start_item() const {
    const char first = text_[at_];
    return first == '(' || first == '[' ||
           (is_letter(first) && (at_ == item_end_ || !is_letter(text_[at_ - 1])));
  }

  bool read_and_remember_item() {
    const std::size_t start = at_;
    if (!read_item()) return false;
    last_item_ = text_.substr(start, at_ - start);
    return true;
  }

  // True, with at_ past it, if an item starts at at_.
  bool read_item() {
    switch (to_lower(text_[at_])) {
      case '(':
        return read_parenthesis();
      case '[':
        return read_address();
      case 'n':
        return read_title();
      case 't':
        return read_total();
      case 'v':
        return read_heading("virtual memory map:", Section::map);
      case 'd':
        return read_heading("details:", Section::sites);
      case 'm':
        return read_total_part() || read_own_sections();
      default:
        return false;
    }
  }

  // Two appenders write each line twice, which shows first at Total.
  bool skip_repetition() {
    if (last_item_.empty() || text_[at_] != last_item_[0]) return false;
    const bool follows_total = report_.has_total() && !report_.has_rows() && to_lower(last_item_[0]) == 't';
    if (!(is_doubled_ || follows_total) || !rest().starts_with(last_item_)) return false;
    is_doubled_ = true;
    at_ += std::exchange(last_item_, {}).size();
    return true;
  }

  std::string_view rest() const { return text_.substr(at_); }
  std::size_t offset_of(std::string_view rest) const { return text_.size() - rest.size(); }
  Tokens tokens() const { return {rest(), prefix_}; }
  Cursor cursor(Scale scale) const { return {tokens(), scale, moment_}; }

  // The text since the previous item, or the last of it.
  std::string_view before() const {
    const std::size_t size = std::min(at_ - item_end_, kMaxLeadSize);
    return text_.substr(at_ - size, size);
  }

  // What stands before a report's first lines stands before the others too.
  LinePrefix prefix_here() const {
    const std::string_view text = before();
    const auto last_break = std::find_if(text.rbegin(), text.rend(), is_line_end);
    if (last_break != text.rend()) return LinePrefix({last_break.base(), text.end()});
    return item_end_ == 0 ? LinePrefix(before()) : prefix_;
  }

  bool follows_words() const {
    if (at_ < 2 || !is_letter(text_[at_ - (text_[at_ - 1] == ' ' ? 2 : 1)])) return false;
    const std::string plain = Tokens(before(), prefix_).plain();
    return !trim(std::string_view(plain).substr(plain.rfind('\n') + 1)).empty();
  }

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
    is_doubled_ = false;
  }

  // What came before the first figures of a report without a title was no part of it.
  void start_report_if_none() {
    if (!titled_ && report_.is_empty()) start_report(false);
  }

  // Rules out nearly all words of a log, before any prefix is looked for.
  bool may_start(std::string_view words) const {
    const std::string_view text = rest();
    for (std::size_t size = 1; size < std::min(words.size(), text.size()); ++size) {
      if (to_lower(text[size]) == words[size]) continue;
      const char next = text[size] == ' ' && size + 1 < text.size() ? text[size + 1] : text[size];
      return !(is_letter(next) || is_digit(next));
    }
    return true;
  }

  bool read_title() {
    if (!may_start("native")) return false;
    Tokens title(rest(), prefix_here());
    if (!title.take(kTitle)) return false;
    start_report(true);
    prefix_ = prefix_here();
    at_ = offset_of(title.rest());
    return true;
  }

  bool read_total() {
    if (!may_start("total:")) return false;
    Cursor item({rest(), prefix_here()}, report_.has_rows() ? Scale() : report_.scale(), moment_);
    if (!item.take("total:") || !item.sees("reserved=")) return false;
    const std::vector<Category>& above = report_.snapshot().categories;
    scan_.is_reversed |= !report_.has_total() && above.size() > 1 && above.back().name == category::kJavaHeap;
    if (report_.has_rows() || (!titled_ && report_.is_empty())) start_report(false);
    prefix_ = prefix_here();
    const std::size_t offset = at_;
    const Space total = item.space();
    item.expect_more_text();
    if (!accept(item)) return false;
    report_.set_total(total, offset);
    return true;
  }

  bool read_total_part() {
    if (!report_.has_total() || report_.has_rows()) return false;
    Cursor item = cursor(report_.scale());
    if ((item.take("malloc:") || item.take("malloc=")) && item.at_digit()) {
      Blocks blocks{.bytes = item.amount()};
      if (item.sees("#")) blocks.count = item.count();
      if (item.take(", peak=")) {
        blocks.peak_bytes = item.plain_amount();
        if (item.sees("#")) blocks.peak_count = item.count();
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
    Tokens words = tokens();
    if (report_.is_empty() || !words.take(heading)) return false;
    // Other programs print "Details:" too. NMT's comes after the map.
    if (report_.section() != (section == Section::map ? Section::summary : Section::map)) return false;
    at_ = offset_of(words.rest());
    report_.enter(section, at_);
    return true;
  }

  bool read_own_sections() {
    if (!report_.has_total() || report_.section() >= Section::own) return false;
    if (!starts_own_sections(rest()) && !tokens().take("memstat report of")) return false;
    const std::size_t start = at_;
    const std::string last_words = lowercase(kEndOfReport);
    const auto is_at = [&](std::string_view words) {
      return to_lower(text_[at_]) == words[0] && tokens().take(words);
    };
    while (at_ < text_.size() && !is_at(last_words) && !is_at(kTitle)) {
      ++at_;
    }
    Tokens end = tokens();
    const bool whole = end.take(last_words);
    at_ = offset_of(end.rest());
    report_.set_own_sections(text_.substr(start, at_ - start), whole, at_ - 1);
    return true;
  }

  bool read_address() {
    Tokens text = tokens();
    if (is_letter(text.peek(1))) return false;
    if (std::optional<Frame> frame = take_frame(text)) {
      report_.add_frame(std::move(*frame), at_, offset_of(text.rest()));
    } else if (std::optional<MapLine> line = take_map_line(text)) {
      report_.add_map_line(*line);
    } else {
      return false;
    }
    at_ = offset_of(text.rest());
    return true;
  }

  bool read_parenthesis() {
    Cursor item = cursor(report_.scale());
    item.open();
    if (read_end_of_sites(item)) return true;
    if (report_.awaits_site(at_)) return read_site(item);
    if (item.sees("reserved=") && !report_.awaits_space()) return read_head();
    if (item.take("omitting categories weighting less than")) return read_remark(item);
    return report_.read_sub_line(item, item.sees("thread") && follows_words()) && accept(item);
  }

  // It tells nothing, but must not pass for a prefix of the Total line.
  bool read_remark(Cursor item) {
    item.plain_amount();
    if (!item.take(")")) return false;
    at_ = offset_of(item.rest());
    return true;
  }

  bool read_end_of_sites(Cursor item) {
    if (report_.section() != Section::sites && report_.section() != Section::map) return false;
    item.number();
    if (!item.take("call sites")) return false;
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
    const auto [name, is_doubtful] = head_name({before(), prefix_}, report_.names());
    if (name.empty()) return false;
    const auto& categories = report_.snapshot().categories;
    if (report_.section() != Section::summary || (!categories.empty() && categories[0].name == name)) {
      start_report(false);
    }
    start_report_if_none();

    Cursor item = cursor(report_.scale());
    item.open();
    const Space space = item.space();
    Category category{
        .name = name, .reserved_bytes = space.reserved_bytes, .committed_bytes = space.committed_bytes};
    if (item.take(", readonly=")) category.readonly_bytes = item.plain_amount();
    item.expect(")");
    const std::size_t offset = at_;
    if (!accept(item)) return false;
    report_.add_category(std::move(category), offset);
    if (is_doubtful) {
      report_.add_problem(
          {Problem::Weight::incomplete, offset, fmt::format("the name \"{}\" is damaged", name)});
    }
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
  std::string_view last_item_;
  bool is_doubled_ = false;
};

}  // namespace

Scan scan_reports(std::string_view text, std::size_t choice, Moment moment) {
  return Scanner(text, choice, moment).run();
}

}  // namespace memstat
