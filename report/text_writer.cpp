#include "report/text_writer.hpp"

#include "report/sections/page.hpp"

namespace memstat {

void write_text(const Snapshot& snapshot, const TextStyle& style, const Sink& sink) {
  Page page(sink, style.scale_bytes);
  write_summary(snapshot, page);
  if (style.level == Level::detail) write_detail(snapshot, page);
  write_process(snapshot, page);
  write_resident(snapshot, page);
  write_cgroup(snapshot, page);
  write_class_loaders(snapshot, page);
  write_owners(snapshot, page);
  write_holders(snapshot, page);
  write_jit(snapshot, page);
  page.line("\n{}", kEndOfReport);
}

}  // namespace memstat
