#include "analyzer/explain/mapped.hpp"

#include <algorithm>

namespace memstat::explanation {
namespace {

// A reader and its successor may both map a file, and so may each of a few threads.
constexpr Count kManyCopies = 8;

bool is_in_memory(const Snapshot& dump, const std::string& path) {
  return path.starts_with("/dev/shm/") || path.starts_with("/memfd:") ||
         std::ranges::any_of(dump.tmpfs_mounts,
                             [&](const TmpfsMount& mount) { return path.starts_with(mount.path + "/"); });
}

}  // namespace

MappedFiles mapped_files_in(const Snapshot& dump) {
  MappedFiles files;
  for (const ResidentRow& row : dump.resident.rows) {
    // The JDK's own files, which it maps as it starts.
    if (row.kind != RowKind::file || row.name.ends_with("/lib/modules") || row.name.ends_with(".jar") ||
        row.name.find("/hsperfdata_") != std::string::npos || row.name.starts_with("/usr/lib/locale/")) {
      continue;
    }
    Bytes& bytes = row.deleted                    ? files.deleted_bytes
                   : row.copies >= kManyCopies    ? files.repeated_bytes
                   : is_in_memory(dump, row.name) ? files.in_memory_bytes
                                                  : files.reclaimable_bytes;
    bytes += row.bytes;
    if (&bytes != &files.reclaimable_bytes && files.worst == nullptr) files.worst = &row;
  }
  return files;
}

}  // namespace memstat::explanation
