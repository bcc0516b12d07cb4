// The category names that memstat knows, and the order in which they are printed.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "report/snapshot.hpp"

namespace memstat {

// Those of JDK 8 to 25 and later sources, in NMT's order.
inline constexpr auto kHotSpotCategories = std::to_array<std::string_view>({
    category::kJavaHeap,
    category::kClass,
    category::kThread,
    category::kThreadStack,
    category::kCode,
    category::kGc,
    "GCCardSet",
    category::kCompiler,
    "JVMCI",
    category::kInternal,
    category::kOther,
    category::kSymbol,
    category::kNativeMemoryTracking,
    category::kSharedClassSpace,
    category::kArenaChunk,
    "Test",
    category::kTracing,
    "Logging",
    "Statistics",
    "Arguments",
    "Module",
    "Synchronizer",
    category::kSafepoint,
    "Synchronization",
    "Serviceability",
    category::kMetaspace,
    "String Deduplication",
    "Object Monitors",
    "JNI",
    category::kUnknown,
});

inline constexpr auto kOwnCategories = std::to_array<std::string_view>(
    {category::kZlib, category::kMappedFiles, category::kProgram, category::kJvm, category::kMemstat});

inline constexpr std::string_view kLibraryPrefix = "Lib ";

bool is_hotspot_category(std::string_view name);

// One of the two lists. "Lib NAME" and a user's own categories are not: any slip in them would pass.
bool is_known_category(std::string_view name);

// HotSpot's, ours, the libraries by name, and then all others by name.
bool category_precedes(std::string_view first, std::string_view second);
void sort_categories(std::vector<Category>& categories);

}  // namespace memstat
