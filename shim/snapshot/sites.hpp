// A dump's call sites and its virtual memory map, with names.
#pragma once

#include <vector>

#include "report/snapshot.hpp"
#include "shim/track/counters.hpp"

namespace memstat::dump {

Blocks to_blocks(const track::Reading& reading);
Space to_space(const track::SpaceGauge& gauge);

std::vector<Site> list_sites(const track::Readings& readings);
std::vector<Region> list_regions();

}  // namespace memstat::dump
