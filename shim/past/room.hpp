#pragma once

#include "shim/past/blocks.hpp"

namespace memstat::past {

// Throws std::runtime_error where counting the earlier blocks could take the cgroup over its limit.
void require_room(EarlierBlocks::Keeping keeping);

}  // namespace memstat::past
