// Which frames are passed over, and whose the first one after them is. Only under the classifier's lock.
#pragma once

#include <optional>

#include "shim/classify/frames.hpp"

namespace memstat::classify {

// True for a function that allocates on its caller's behalf.
bool is_wrapper(FrameRecord& frame);

// By the user's rules; else `preferred`, which is what the JVM or the kind of mapping says; else by the
// frame.
track::CategoryId category_for(FrameRecord& site, std::optional<track::CategoryId> preferred);

}  // namespace memstat::classify
