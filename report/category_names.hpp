// The categories that code refers to.
#pragma once

namespace memstat::category {

inline constexpr char kJavaHeap[] = "Java Heap";
inline constexpr char kClass[] = "Class";
inline constexpr char kThread[] = "Thread";
inline constexpr char kThreadStack[] = "Thread Stack";
inline constexpr char kCode[] = "Code";
inline constexpr char kGc[] = "GC";
inline constexpr char kCompiler[] = "Compiler";
inline constexpr char kInternal[] = "Internal";
inline constexpr char kOther[] = "Other";
inline constexpr char kSymbol[] = "Symbol";
inline constexpr char kNativeMemoryTracking[] = "Native Memory Tracking";
inline constexpr char kSharedClassSpace[] = "Shared class space";
inline constexpr char kArenaChunk[] = "Arena Chunk";
inline constexpr char kTracing[] = "Tracing";
inline constexpr char kSafepoint[] = "Safepoint";
inline constexpr char kMetaspace[] = "Metaspace";
inline constexpr char kUnknown[] = "Unknown";

// Ours. kJvm holds all of a JVM whose memory cannot be split.
inline constexpr char kZlib[] = "Zlib";
inline constexpr char kMappedFiles[] = "Mapped Files";
inline constexpr char kProgram[] = "Program";
inline constexpr char kJvm[] = "JVM";
inline constexpr char kMemstat[] = "Memstat";

}  // namespace memstat::category
