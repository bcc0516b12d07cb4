// What points to the memory.
#include <algorithm>
#include <span>

#include "report/sections/page.hpp"

namespace memstat {
namespace {

constexpr std::size_t kHoldersShown = 20;
constexpr std::size_t kBuffersShown = 5;

void write_pool(const BufferPool& pool, const Page& page) {
  page.line("  {}'s pool has {}{}", inert(pool.name), page.amount(pool.pooled_bytes),
            pool.handed_out_bytes ? ", and has handed out " + page.amount(*pool.handed_out_bytes) : "");
  const std::span buffers(pool.live_buffers);
  for (const Holder& row : buffers.first(std::min(buffers.size(), kBuffersShown))) {
    page.line("      {} #{} in live buffers: {}", page.amount(row.bytes), row.count,
              inert(describe_path(row)));
  }
  page.left_out(buffers.size(), kBuffersShown);
}

}  // namespace

void write_holders(const Snapshot& snapshot, const Page& page) {
  if (!snapshot.holder_search) return;
  const HolderSearch& search = *snapshot.holder_search;
  page.heading("holders");
  const std::span rows(snapshot.holders);
  for (const Holder& row : rows.first(std::min(rows.size(), kHoldersShown))) {
    page.line("  {} #{} of {}: {}{}", page.amount(row.bytes), row.count, inert(row.category),
              name_of(row.state),
              page.is_visible(row.shared_bytes)
                  ? " (estimated: other holders reach " + page.amount(row.shared_bytes) + " of it too)"
                  : "");
    if (const std::string path = describe_path(row); !path.empty()) page.line("      by {}", inert(path));
  }
  page.left_out(rows.size(), kHoldersShown);
  for (const BufferPool& pool : snapshot.buffer_pools) {
    write_pool(pool, page);
  }
  if (search.partial)
    page.line("  The search is partial: {} is undecided", page.amount(search.undecided_bytes));
  page.line("  It took {}{}", format_duration(search.duration_ns),
            search.pause_ns == 0 ? "" : ", and paused the JVM for " + format_duration(search.pause_ns));
}

}  // namespace memstat
