#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace memstat::hotspot::jit {

enum Compiler : std::uint8_t { kC1, kC2 };

inline constexpr std::array kCompilers = {kC1, kC2};

constexpr std::string_view name_of(Compiler compiler) {
  return compiler == kC1 ? "C1" : "C2";
}

constexpr Compiler compiler_of_tier(int tier) {
  return tier < 4 ? kC1 : kC2;
}

}  // namespace memstat::hotspot::jit
