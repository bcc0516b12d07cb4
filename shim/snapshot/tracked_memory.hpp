#pragma once

#include "shim/holders/holders.hpp"

namespace memstat::dump {

// The blocks and mappings that the hooks have recorded.
class TrackedMemory : public holders::Source {
 public:
  void for_each(const std::function<void(const holders::Allocation&)>& visit) override;
  std::vector<AddressRange> dead_ranges() override;
  void for_each_mapping(const std::function<void(const holders::Allocation&)>& visit);
  std::string category_name(std::uint8_t category) override;

 private:
  holders::Origin origin_of(std::uint32_t site);

  // By site, as they are met.
  std::vector<std::optional<holders::Origin>> origins_;
};

}  // namespace memstat::dump
