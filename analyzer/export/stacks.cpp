#include "analyzer/export/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/printable.hpp"

namespace memstat {
namespace {

using Frames = std::vector<std::string>;
using Amounts = std::map<Frames, Blocks>;

constexpr const char* kGeneratedCode = "[generated code]";
constexpr const char* kNoJavaCaller = "[no Java caller]";

std::string name_of(const Frame& frame) {
  if (!frame.function.empty()) return frame.function;
  if (frame.library.empty()) return kGeneratedCode;
  return fmt::format("{}+{:#x}", frame.library, frame.offset);
}

Frames names_of(const Site& site) {
  Frames names(site.frames.size());
  std::ranges::transform(site.frames, names.begin(), name_of);
  return names;
}

// A category's bytes, which stacks draw on until none are left. A dump is not one instant, and NMT lists
// arena chunks at their sites as well as under their arenas, so the sites can claim more than there is.
class Share {
 public:
  Share(const Category& category, Amounts& amounts)
      : name_(printable(category.name)),
        left_bytes_(category.committed_bytes),
        left_count_(category.malloc.count),
        amounts_(amounts) {}

  void take(const Frames& innermost_first, Bytes bytes, Count count = 0) {
    bytes = std::min(bytes, left_bytes_);
    if (bytes <= 0) return;
    count = std::min(count, left_count_);
    left_bytes_ -= bytes;
    left_count_ -= count;

    Frames frames{name_};
    std::transform(innermost_first.rbegin(), innermost_first.rend(), std::back_inserter(frames), printable);
    Blocks& amount = amounts_[frames];
    amount.bytes += bytes;
    amount.count += count;
  }

  void take_rest(const Frames& frames) { take(frames, left_bytes_, left_count_); }

 private:
  std::string name_;
  Bytes left_bytes_;
  Count left_count_;
  Amounts& amounts_;
};

struct Claims {
  std::vector<const Site*> sites;
  std::vector<const JavaCaller*> java_callers;
};

Blocks amount_of(const Site& site) {
  return site.malloc.value_or(Blocks{site.mmap.value_or(Space()).committed_bytes});
}

void add(Blocks& sum, const Blocks& part) {
  sum.bytes += part.bytes;
  sum.count += part.count;
}

Blocks sum_of(const Amounts& amounts) {
  Blocks sum;
  for (const auto& [frames, amount] : amounts) {
    add(sum, amount);
  }
  return sum;
}

// A dump divides a category once by Java caller and once by call site, and does not say which caller reached
// which site. But of a whole of 100, a caller with 80 and a site with 90 must share 70. That much is joined,
// and the rest of a caller ends at its Java frames.
void join(const Category& category, const Claims& claims, Share& share) {
  Amounts callers;
  for (const JavaCaller* caller : claims.java_callers) {
    add(callers[caller->frames], {caller->bytes, caller->count});
  }
  Amounts by_name;
  for (const Site* site : claims.sites) {
    Frames frames = names_of(*site);
    // The Java frames say what that code was.
    while (frames.size() > 1 && frames.back() == kGeneratedCode)
      frames.pop_back();
    add(by_name[frames], amount_of(*site));
  }
  std::vector<std::pair<Frames, Blocks>> sites(by_name.begin(), by_name.end());
  std::ranges::stable_sort(sites, std::greater(), [](const auto& site) { return site.second.bytes; });

  const Blocks called = sum_of(callers);
  const Blocks sited = sum_of(by_name);
  const Blocks whole{
      std::max({category.malloc.bytes + category.mmap.committed_bytes, called.bytes, sited.bytes}),
      std::max({category.malloc.count, called.count, sited.count})};
  const auto take = [&](const Frames& java_frames, const Blocks& caller) {
    Blocks rest = caller;
    for (const auto& [native_frames, site] : sites) {
      const Blocks shared{caller.bytes + site.bytes - whole.bytes,
                          std::max<Count>(caller.count + site.count - whole.count, 0)};
      if (shared.bytes <= 0) break;
      Frames frames = native_frames;
      frames.insert(frames.end(), java_frames.begin(), java_frames.end());
      share.take(frames, shared.bytes, shared.count);
      add(rest, {-shared.bytes, -shared.count});
    }
    share.take(java_frames, rest.bytes, rest.count);
  };
  for (const auto& [frames, caller] : callers) {
    take(frames, caller);
  }
  take({kNoJavaCaller}, {whole.bytes - called.bytes, whole.count - called.count});
}

void add_category(const Category& category, const Claims& claims, Amounts& amounts) {
  Share share(category, amounts);
  share.take({"[thread stacks]"}, category.stack.committed_bytes);
  if (claims.java_callers.empty()) {
    for (const Site* site : claims.sites) {
      share.take(names_of(*site), amount_of(*site).bytes, amount_of(*site).count);
    }
  } else {
    join(category, claims, share);
  }
  share.take({"[arenas]"}, category.arena.bytes);
  if (!claims.java_callers.empty()) return share.take_rest({kNoJavaCaller});
  share.take_rest(claims.sites.empty() ? Frames() : Frames{"[no call site]"});
}

void add_dump(const Snapshot& snapshot, Callers callers, Amounts& amounts) {
  std::map<std::string_view, Claims> claims;
  for (const Site& site : snapshot.sites) {
    claims[site.category].sites.push_back(&site);
  }
  for (const JavaCaller& caller : snapshot.java_callers) {
    if (callers != Callers::native) claims[caller.category].java_callers.push_back(&caller);
  }

  Bytes omitted_bytes = snapshot.total.committed_bytes;
  for (const Category& category : snapshot.categories) {
    add_category(category, claims[category.name], amounts);
    omitted_bytes -= category.committed_bytes;
  }
  if (omitted_bytes > 0) amounts[{"[omitted categories]"}].bytes += omitted_bytes;
}

}  // namespace

std::vector<Stack> live_stacks(std::span<const Snapshot> dumps, Callers callers) {
  Amounts amounts;
  for (const Snapshot& dump : dumps) {
    add_dump(dump, callers, amounts);
  }
  std::vector<Stack> stacks;
  stacks.reserve(amounts.size());
  for (const auto& [frames, amount] : amounts) {
    stacks.push_back({frames, amount.bytes, amount.count});
  }
  return stacks;
}

}  // namespace memstat
