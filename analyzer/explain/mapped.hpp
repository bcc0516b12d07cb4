// Which pages of mapped files a process has need of.
#pragma once

#include "analyzer/explain/facts.hpp"

namespace memstat::explanation {

// Resident bytes, each counted once, in the order of these fields.
struct MappedFiles {
  Bytes deleted_bytes = 0;
  // Of files that are mapped many times over.
  Bytes repeated_bytes = 0;
  // On a tmpfs.
  Bytes in_memory_bytes = 0;
  // The kernel can drop these, and read them again.
  Bytes reclaimable_bytes = 0;
  // The largest that is not reclaimable.
  const ResidentRow* worst = nullptr;

  Bytes pinned_bytes() const { return deleted_bytes + repeated_bytes + in_memory_bytes; }
};

MappedFiles mapped_files_in(const Snapshot& dump);

}  // namespace memstat::explanation
