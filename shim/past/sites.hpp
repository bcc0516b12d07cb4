// The sites of memory whose allocation we did not see. Their one frame is a description.
#pragma once

#include <cstddef>

#include "shim/track/ledger.hpp"

namespace memstat::past {

// For blocks with this usable size, or with any other if it is 0.
track::AccountId account_of_blocks(track::CategoryId category, std::size_t bytes);
track::SiteId site_of_mappings(track::CategoryId category);
bool is_earlier(track::AccountId account);

}  // namespace memstat::past
