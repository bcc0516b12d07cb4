// The thread pools and Java methods behind the memory.
#include <algorithm>
#include <span>

#include "report/sections/page.hpp"

namespace memstat {
namespace {

constexpr std::size_t kPoolsShown = 20;
constexpr std::size_t kCallersShown = 10;
constexpr std::size_t kFramesShown = 8;

void write_pools(std::span<const ThreadPool> pools, const Page& page) {
  static constexpr std::string_view kRow = "  {:>7}  {:>14}  {:>14}  {:>12}  {:>8}  {}";
  page.heading("thread pools");
  page.line(kRow, "threads", "stack reserved", "stack resident", "malloc", "blocks", "pool");
  for (const ThreadPool& pool : pools.first(std::min(pools.size(), kPoolsShown))) {
    page.line(kRow, pool.threads, page.amount(pool.stack_reserved_bytes),
              page.amount(pool.stack_resident_bytes), page.amount(pool.malloc_bytes), pool.malloc_count,
              inert(pool.name));
  }
  page.left_out(pools.size(), kPoolsShown);
}

void write_callers(std::span<const JavaCaller> callers, const Page& page) {
  page.heading("Java callers");
  for (const JavaCaller& caller : callers.first(std::min(callers.size(), kCallersShown))) {
    page.line("  {} #{} of {}{}", page.amount(caller.bytes), caller.count, inert(caller.category),
              caller.thread_pool.empty() ? "" : ", by " + inert(caller.thread_pool));
    for (const std::string& frame :
         std::span(caller.frames).first(std::min(caller.frames.size(), kFramesShown))) {
      page.line("      at {}", inert(frame));
    }
    if (caller.frames.size() > kFramesShown)
      page.line("      and {} more", caller.frames.size() - kFramesShown);
  }
  page.left_out(callers.size(), kCallersShown);
}

}  // namespace

void write_owners(const Snapshot& snapshot, const Page& page) {
  if (!snapshot.thread_pools.empty()) write_pools(snapshot.thread_pools, page);
  if (!snapshot.java_callers.empty()) write_callers(snapshot.java_callers, page);
}

}  // namespace memstat
