// The items of a detail report that start with an address: frames, and the lines of the memory map.
#pragma once

#include <optional>
#include <string>

#include "analyzer/read/nmt_tokens.hpp"
#include "report/snapshot.hpp"

namespace memstat {

// Takes "[0xPC]symbol+0xOFFSET in LIBRARY", of which only the address is required.
std::optional<Frame> take_frame(Tokens& tokens);

struct MapLine {
  AddressRange range;
  bool reserved = false;
  bool committed = false;
  std::string category;
};
std::optional<MapLine> take_map_line(Tokens& tokens);

}  // namespace memstat
