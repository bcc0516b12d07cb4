// Call sites of two reports, matched by names so that two builds compare.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/snapshot.hpp"

namespace memstat {

struct SiteUsage {
  Bytes reserved_bytes = 0;
  Bytes committed_bytes = 0;
  Count blocks = 0;

  // Stops at kMaxAmount, since a damaged report can list any number of huge sites.
  SiteUsage& operator+=(const SiteUsage& other);
  bool operator==(const SiteUsage&) const = default;
};

struct SiteChange {
  std::string category;
  bool is_mapping = false;
  // NMT's frame lines, innermost first. As text they take a fifth of the memory that Frames do.
  std::string stack;
  SiteUsage before;
  SiteUsage after;
  // Hashes of the frames' names and, where no frame has a name, of their places in the code. match_sites adds
  // the category to the first.
  std::uint64_t names_hash = 0;
  std::uint64_t places_hash = 0;

  Bytes growth_bytes() const { return after.committed_bytes - before.committed_bytes; }
  std::vector<Frame> frames() const;
  // "deflateInit2_ in libz.so.1 < Java_java_util_zip_Deflater_init in libzip.so"
  std::string description() const;
};

// "Arena::grow(unsigned long)" gives "Arena::grow".
std::string_view without_parameters(std::string_view function);

enum class Side { before, after };

// Empties `sites`, so that only one report's frames are in memory at a time.
void take_sites(std::vector<Site>& sites, Side side, std::vector<SiteChange>& changes);

// Merges the entries that stand for one site, and sorts by growth, largest first.
void match_sites(std::vector<SiteChange>& changes);

}  // namespace memstat
