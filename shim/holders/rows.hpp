#pragma once

#include <span>

#include "shim/holders/block_table.hpp"

namespace memstat::holders {

// Sums the blocks by holder and category, largest first. Unclaimed ones are lost, unless the search was
// partial.
std::vector<Holder> sum_rows(BlockTable& table, std::span<const Holder> holders, Source& source,
                             HolderSearch& search);

}  // namespace memstat::holders
