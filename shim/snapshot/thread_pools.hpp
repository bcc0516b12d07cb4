#pragma once

#include <vector>

#include "report/snapshot.hpp"
#include "shim/track/counters.hpp"

namespace memstat::dump {

// Those that have a live thread or a live block, by resident stack plus malloc bytes, largest first.
std::vector<ThreadPool> list_thread_pools(const track::Readings& readings);

}  // namespace memstat::dump
