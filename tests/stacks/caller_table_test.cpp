#include "shim/hotspot/java/caller_table.hpp"

#include "report/usage.hpp"
#include "shim/track/mappings.hpp"
#include "tests/support/catch.hpp"

namespace memstat::test {
namespace {

using namespace hotspot::java;

struct Callers {
  Callers() {
    if (track::ledger.account_count == 0) track::open_ledger();
    site = track::site_for({}, track::kProgram, false);
    site_account = track::account_for({.site = site, .java_stack = 1});
  }

  CallerId add(const std::string& frame, bool is_mapping = false) {
    table.drop_dead_now_and_then(now_ns);
    Interned* kept = table.texts().keep(frame);
    return table.find_or_add(
        {table.texts().keep_items<Interned*>({&kept, 1}), is_mapping ? 0 : site_account, 0},
        CallerTable::kMostCallers);
  }

  void charge(CallerId id, int count) const {
    track::charge_account(table.account_of(id), {count, count}, {});
  }

  std::string_view frame_of(CallerId id) const {
    REQUIRE(table.key_of(id) != nullptr);
    return table.key_of(id)->stack->items<Interned*>().front()->text();
  }

  CallerTable& table = *static_cast<CallerTable*>(os::map_pages(sizeof(CallerTable)));
  track::SiteId site;
  track::AccountId site_account;
  std::int64_t now_ns = 0;
};

}  // namespace

TEST_CASE("Java stacks that hold nothing are dropped, and the others stay") {
  Callers callers;
  const CallerId with_block = callers.add("with a block");
  callers.charge(with_block, 1);
  const CallerId with_mapping = callers.add("with a mapping", true);
  track::Mappings().map(1 << 20, 2 << 20, {.site = callers.site, .java_stack = with_mapping}, true);
  const std::uint32_t accounts_before = track::ledger.account_count;

  int refused = 0;
  for (std::size_t count = 0; count < 2 * CallerTable::kMostIds; ++count) {
    refused += callers.add(std::to_string(count)) == 0 ? 1 : 0;
  }
  CHECK(refused == 0);
  CHECK(track::ledger.account_count - accounts_before < 4096);
  CHECK(callers.frame_of(with_block) == "with a block");
  CHECK(callers.frame_of(with_mapping) == "with a mapping");
  track::Mappings().ranges().erase(1 << 20, 2 << 20);
}

TEST_CASE("a table that was full of live Java stacks records again once they have died") {
  Callers callers;
  std::vector<CallerId> live;
  while (const CallerId id = callers.add(std::to_string(live.size()))) {
    callers.charge(id, 1);
    live.push_back(id);
  }
  CHECK(live.size() == CallerTable::kMostCallers);
  for (const CallerId id : live) {
    callers.charge(id, -1);
  }
  // The first drop spares those that were new.
  callers.now_ns += kSecondNs;
  callers.add("late");
  callers.now_ns += kSecondNs;
  CHECK(callers.frame_of(callers.add("late")) == "late");
}

}  // namespace memstat::test
