// Metaspace that is committed but holds no classes: fragmentation, not a leak.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {

std::vector<Finding> rules::metaspace_waste(const Facts& facts) {
  const Trend* trend = facts.trend_of(category::kClass);
  const Category& classes = category_in(facts.last(), category::kClass);
  if (trend == nullptr || !classes.metadata) return {};
  const MetaspaceUsage space = classes.class_space.value_or(MetaspaceUsage());
  const Bytes all_bytes = classes.metadata->committed_bytes + space.committed_bytes;
  const Bytes idle_bytes = all_bytes - classes.metadata->used_bytes - space.used_bytes;
  if (idle_bytes < std::max(facts.share_bytes(5), all_bytes / 2)) return {};
  return {{.kind = FindingKind::allocator_retention,
           .owner = trend->owner,
           .bytes = idle_bytes,
           .levelled = facts.is_levelled(trend->rise),
           .summary =
               fmt::format("{} of the {} that is committed for classes holds none: Metaspace is fragmented.",
                           format_size(idle_bytes), format_size(all_bytes)),
           .advice = {"Each class loader takes whole chunks, and those of dead loaders lie between live "
                      "ones. Use fewer, "
                      "longer-lived loaders. JDK 16 and later return free chunks to the system."},
           .specificity = Specificity::specific}};
}

}  // namespace memstat::explanation
