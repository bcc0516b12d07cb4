// libFuzzer's target: any text is either refused, or gives a report that can be printed and equals itself.
#include <cstdlib>

#include "analyzer/compare/output/writers.hpp"
#include "analyzer/error.hpp"
#include "analyzer/read/text_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace memstat;
  const Sink terminal = [](std::string_view text) {
    if (text.find('\x1b') != std::string_view::npos) std::abort();
  };
  try {
    const std::optional<std::size_t> choice = size % 2 == 0 ? std::optional(kLastReport) : std::nullopt;
    const Report report = read_text({reinterpret_cast<const char*>(data), size}, "input", choice);
    const TextStyle style{report.snapshot.unit_bytes, Level::detail};
    write_text(report.snapshot, style, terminal);
    if (report.baseline) write_nmt_diff(compare_with_baseline(report), style, terminal);

    const Comparison same = Comparer(report).with(report);
    for (const CategoryChange& category : same.categories) {
      if (category.before != category.after) std::abort();
    }
    for (const SiteChange& site : same.sites) {
      if (site.before != site.after) std::abort();
      terminal(site.description());
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
