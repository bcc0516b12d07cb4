// What could not be recorded. A dump that follows any of these is marked incomplete.
#pragma once

#include <atomic>

namespace memstat::track {

enum class Loss : unsigned { out_of_memory, too_many_sites, forked_mid_update, allocator_bypassed };

inline constinit std::atomic<unsigned> losses{0};

// We came into a running process, so what it allocated before has no call site and no tag.
inline constinit std::atomic<bool> came_late{false};

inline void note_loss(Loss loss) {
  losses.fetch_or(1U << static_cast<unsigned>(loss), std::memory_order_relaxed);
}

inline bool has_lost(Loss loss) {
  return (losses.load(std::memory_order_relaxed) >> static_cast<unsigned>(loss) & 1) != 0;
}

}  // namespace memstat::track
