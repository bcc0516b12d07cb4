// HotSpot's memory tags. Every os::malloc is given one, with NMT off too, and it is still in a register when
// the call reaches us. Which register depends on the build, so we ask the code: call it with one tag and then
// another, and see which register follows. Those calls are abandoned when they reach our hook, before
// anything has been allocated.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "shim/arch/cpu.hpp"
#include "shim/track/ledger.hpp"

namespace memstat::hotspot {

// The malloc and realloc hooks call it inside an OwnScope. It does not return if the thread is probing.
void answer_probe(const os::Caller& caller, std::size_t bytes);

// NMT's name for the tag, as this JVM has it. Empty for a number that is no tag.
std::string_view tag_name(track::TagCode tag);
// kNoTag where this JVM has no such tag.
track::TagCode tag_named(std::string_view name);

}  // namespace memstat::hotspot
