#include "analyzer/explain/limit_output.hpp"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

#include "analyzer/explain/charge.hpp"
#include "report/cgroup_levels.hpp"
#include "report/printable.hpp"

namespace memstat {
namespace {

using Json = nlohmann::ordered_json;

std::string remark_on(const std::string& name) {
  using namespace explanation::owner;
  static const std::map<std::string, std::string> remarks = {
      {kAllocator, "freed, but kept resident"},
      {kLibraries, "their data, and the class archive's"},
      {kSharedMemory, "files in a tmpfs"},
      {category::kOther, "direct buffers and Unsafe"},
  };
  const auto found = remarks.find(name);
  return found == remarks.end() ? "" : " (" + found->second + ")";
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace

void write_charge_table(const LimitReport& limit, const Sink& sink) {
  const Bytes charge_bytes = limit.cgroup.charge_bytes;
  sink(fmt::format("\nThe cgroup is charged {}, {}% of its {} of {}:\n", format_size(charge_bytes),
                   100 * charge_bytes / limit.limit_bytes, limit.cgroup.limit_bytes ? "limit" : "memory.high",
                   format_size(limit.limit_bytes)));
  Bytes rest_bytes = 0;
  for (const LimitPart& part : limit.parts) {
    if (part.bytes < charge_bytes / 50) {
      rest_bytes += part.bytes;
    } else {
      sink(fmt::format("{:>10}  {}{}\n", format_size(part.bytes), printable(part.owner),
                       remark_on(part.owner)));
    }
  }
  if (rest_bytes > 0) sink(fmt::format("{:>10}  in smaller parts\n", format_size(rest_bytes)));
}

Json json_of(const LimitReport& limit) {
  Json parts = Json::array();
  for (const LimitPart& part : limit.parts) {
    parts.push_back({{"owner", part.owner}, {"bytes", part.bytes}});
  }
  const Cgroup& cgroup = limit.cgroup;
  return {{"limit_bytes", limit.limit_bytes},
          {"charged_bytes", cgroup.charge_bytes},
          {"parts", parts},
          {"unreclaimable_bytes", levels_of(cgroup).unreclaimable_bytes},
          {"working_set_bytes", or_null(cgroup.working_set_bytes)},
          {"high_bytes", or_null(cgroup.high_bytes)},
          {"swap_bytes", or_null(cgroup.swap_bytes)},
          {"bytes_per_second", or_null(limit.bytes_per_second)},
          {"seconds_left", or_null(limit.seconds_left)},
          {"needed_bytes", or_null(limit.needed_bytes)},
          {"outlook", limit.outlook}};
}

}  // namespace memstat
