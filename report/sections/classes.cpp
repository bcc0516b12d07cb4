// Class loaders by type, and classes by name.
#include <algorithm>
#include <span>

#include "report/sections/page.hpp"

namespace memstat {

void write_class_loaders(const Snapshot& snapshot, const Page& page) {
  static constexpr std::size_t kRowsShown = 8;
  static constexpr std::string_view kRow = "  {:>7}  {:>8}  {:>8}  {}";
  const std::span loaders(snapshot.class_loaders);
  if (loaders.empty()) return;
  page.heading("class loaders");
  page.line(kRow, "loaders", "classes", "hidden", "type");
  for (const LoaderGroup& group : loaders.first(std::min(loaders.size(), kRowsShown))) {
    page.line(kRow, group.loaders, group.classes, group.hidden_classes, inert(group.type));
  }
  page.left_out(loaders.size(), kRowsShown);
  if (snapshot.class_groups.empty()) return;
  const ClassGroup& largest = snapshot.class_groups.front();
  page.line("  Most common name: {}, of {} classes", inert(largest.name), largest.classes);
}

}  // namespace memstat
