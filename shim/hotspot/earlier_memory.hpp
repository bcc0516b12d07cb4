// What HotSpot reserved before we came, from its own structures. These allocate, so they are not for hooks.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "report/holders.hpp"
#include "shim/track/range_map.hpp"

namespace memstat::hotspot {

struct Reservation {
  os::Span span;
  const char* category;
};

// The heap, the code cache and the class archive.
std::vector<Reservation> known_reservations();
// Ranges that the collector's objects seem to describe. Only those that are otherwise unclaimed mappings are.
std::vector<os::Span> possible_collector_tables();
// Addresses within each part of Metaspace and of the class space, with the category of that part.
void for_each_metadata_address(const std::function<void(os::Address, const char* category)>& visit);

struct FileLabel {
  const char* category;
  track::CommitRule rule = track::CommitRule::mapped_accessible;
};
FileLabel label_of_file(std::string_view path);

// The category of a block whose allocation we did not see, by what holds it. Null where that does not tell.
const char* category_by_holder(const Holder& holder);

}  // namespace memstat::hotspot
