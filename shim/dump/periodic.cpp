#include "shim/dump/periodic.hpp"

#include "shim/os/system.hpp"
#include "shim/track/block_map.hpp"

namespace memstat::dump {

std::int64_t run_periodic_work() {
  track::trim_block_map_if_shrunk();
  return os::kSecondNs;
}

}  // namespace memstat::dump
