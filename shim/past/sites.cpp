#include "shim/past/sites.hpp"

#include <map>
#include <string>

#include "report/agent_request.hpp"
#include "shim/track/threads.hpp"

namespace memstat::past {
namespace {

track::SiteId site_named(const std::string& description, track::CategoryId category, bool is_mapping) {
  // Never destroyed, like the sites that point into it.
  static constinit std::map<std::string, track::FrameRecord>* frames = nullptr;
  if (frames == nullptr) frames = new std::map<std::string, track::FrameRecord>;
  const auto entry = frames->try_emplace(std::string(agent::kEarlier) + ": " + description + ")").first;
  track::FrameRecord* frame = &entry->second;
  frame->function = entry->first.c_str();
  return track::site_for({&frame, 1}, category, is_mapping);
}

track::PoolId pool() {
  return track::pool_names.find_or_add(std::string(agent::kEarlier) + ")").value_or(track::kOtherPools);
}

}  // namespace

track::AccountId account_of_blocks(track::CategoryId category, std::size_t bytes) {
  const std::string description =
      bytes == 0 ? "blocks of other sizes" : "blocks of about " + std::to_string(bytes) + " bytes";
  return track::account_for({.site = site_named(description, category, false), .pool = pool()});
}

track::SiteId site_of_mappings(track::CategoryId category) {
  return site_named("mappings", category, true);
}

bool is_earlier(track::AccountId account) {
  static constinit std::optional<track::PoolId> earlier_pool;
  if (!earlier_pool) earlier_pool = pool();
  return track::ledger.accounts[account].key.pool == earlier_pool;
}

}  // namespace memstat::past
