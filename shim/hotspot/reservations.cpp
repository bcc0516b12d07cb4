#include "shim/hotspot/reservations.hpp"

#include <sys/stat.h>

#include "shim/hotspot/libjvm.hpp"
#include "shim/os/system.hpp"

namespace memstat::hotspot {
namespace {

// All under the lock on the mappings.
constinit HeapFile heap_file;
constinit ino_t heap_inode = 0;

void read_heap_file_size() {
  struct stat status {};
  if (os::system_call(SYS_fstat, heap_file.descriptor, &status) != 0) return;
  if (heap_inode == 0) heap_inode = status.st_ino;
  if (heap_inode != status.st_ino) return;
  heap_file.allocated_bytes = status.st_blocks * S_BLKSIZE;
  heap_file.peak_bytes = std::max(heap_file.peak_bytes, heap_file.allocated_bytes);
}

bool awaits_split(const track::Range& range) {
  return range.owner.rule == track::CommitRule::awaiting_split;
}

std::size_t class_space_bytes() {
  const LibJvm* jvm = libjvm();
  if (jvm == nullptr) return 0;
  const Extent size = (*jvm)[JvmSymbol::class_space_size];
  const Extent in_use = (*jvm)[JvmSymbol::use_compressed_class_pointers];
  if (!size || (in_use && !*reinterpret_cast<const bool*>(in_use.start))) return 0;
  return *reinterpret_cast<const std::size_t*>(size.start);
}

// From JDK 17 the CDS archive and the class space above it are reserved together. The JVM trims that for
// alignment, so its top is known only when the archive is about to be mapped.
void split_off_class_space(track::RangeMap& ranges, const track::Range& archive) {
  os::Address end = archive.end;
  for (auto next = ranges.next(end); next && next->start == end && awaits_split(*next);
       next = ranges.next(end)) {
    end = next->end;
  }
  const std::size_t class_bytes = class_space_bytes();
  const os::Address class_start = end - archive.start > class_bytes ? end - class_bytes : end;
  ranges.for_each_within(archive.start, class_start, [&](track::Range part) {
    part.owner.rule = track::CommitRule::mapped_accessible;
    ranges.assign(part);
  });
  ranges.for_each_within(class_start, end, [&](track::Range part) {
    part.owner.rule = track::CommitRule::mapped_accessible;
    part.owner.site = track::site_for(track::ledger.sites[part.owner.site].frames,
                                      track::category_named(category::kClass), true);
    ranges.assign(part);
  });
}

}  // namespace

void observe_fixed_mapping(track::Mappings& mappings, os::Address start, int descriptor) {
  const std::optional<track::Range> range = mappings.ranges().next(start);
  if (!range || range->start > start) return;
  if (range->owner.rule == track::CommitRule::never && descriptor >= 0) {
    heap_file.descriptor = descriptor;
    heap_file.site = range->owner.site;
    read_heap_file_size();
  } else if (awaits_split(*range)) {
    split_off_class_space(mappings.ranges(), *range);
  }
}

std::optional<HeapFile> measure_heap_file() {
  const track::Mappings lock;
  if (heap_file.descriptor < 0) return std::nullopt;
  read_heap_file_size();
  return heap_file;
}

}  // namespace memstat::hotspot
