#include "shim/past/unclaimed.hpp"

#include <algorithm>

#include "shim/elf/module.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/proc.hpp"
#include "shim/snapshot/claims.hpp"

namespace memstat::past {

Unclaimed::Unclaimed(const os::AllocatorBooks* books) {
  const dump::Claims claims(books != nullptr ? books->heaps() : std::span<const os::Heap>());
  os::Address library_end = 0;
  os::for_each_kernel_mapping(os::own_proc_file("maps"), [&](const Part& mapping) {
    if (const auto library = os::locate_module(mapping.start)) library_end = os::page_ceiling(library->end);
    // Such as "[stack]". A name that the host has given is in brackets too.
    if ((mapping.name.starts_with('[') && !mapping.name.starts_with("[anon")) ||
        mapping.name.starts_with("/memfd:memstat"))
      return;
    Part part = mapping;
    for (part.start = std::max(mapping.start, library_end); part.start < mapping.end; part.start = part.end) {
      const dump::Claim claim = claims.from(part.start);
      part.end = std::min(claim.end, mapping.end);
      if (claim.row == dump::kUnexplainedRow) parts_[part.end] = part;
    }
  });
}

const Unclaimed::Part* Unclaimed::find(os::Address address) const {
  const auto found = parts_.upper_bound(address);
  return found != parts_.end() && found->second.start <= address ? &found->second : nullptr;
}

bool Unclaimed::has_all_of(os::Span span) const {
  for (const Part* part = nullptr; span.start < span.end; span.start = part->end) {
    if ((part = find(span.start)) == nullptr || part->is_file()) return false;
  }
  return true;
}

void Unclaimed::take(os::Span span, const std::function<void(const Part&)>& visit) {
  for (auto next = parts_.upper_bound(span.start);
       span.start < span.end && next != parts_.end() && next->second.start < span.end;) {
    const Part whole = next->second;
    next = parts_.erase(next);
    const auto between = [&](os::Address start, os::Address end) {
      Part part = whole;
      part.start = std::max(start, whole.start);
      part.end = std::min(end, whole.end);
      return part;
    };
    if (whole.start < span.start) parts_[span.start] = between(whole.start, span.start);
    if (whole.end > span.end) parts_[whole.end] = between(span.end, whole.end);
    visit(between(span.start, span.end));
  }
}

void Unclaimed::for_each_mapped_chunk(os::AllocatorBooks& books,
                                      const std::function<void(os::Span)>& visit) const {
  os::Address page = 0;
  for (const auto& [end, part] : parts_) {
    if (!part.accessible || part.is_file()) continue;
    for (page = std::max(page, os::page_ceiling(part.start)); page < end;) {
      const std::optional<os::Span> chunk = books.mapped_chunk_at(page);
      // The kernel splits a mapping where some of it has other flags.
      const bool is_chunk = chunk && has_all_of(*chunk);
      if (is_chunk) visit(*chunk);
      page = is_chunk ? chunk->end : page + os::page_bytes();
    }
  }
}

}  // namespace memstat::past
