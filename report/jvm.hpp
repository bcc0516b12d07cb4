// What the JVM may grow to, and whose classes it holds.
#pragma once

#include <optional>
#include <string>

#include "report/usage.hpp"

namespace memstat {

// The flags as the JVM has settled them. An empty maximum is none, or not known.
struct JvmSizing {
  Bytes max_heap_bytes = 0;
  // False where the JVM took a share of the memory that it saw.
  std::optional<bool> max_heap_was_given;
  std::optional<Bytes> initial_heap_bytes;
  // Objects, dead ones included.
  std::optional<Bytes> heap_used_bytes;
  std::optional<Bytes> max_direct_bytes;
  std::optional<Bytes> max_metaspace_bytes;
  std::optional<Bytes> max_code_cache_bytes;
  std::optional<Bytes> thread_stack_bytes;
  std::optional<bool> always_pre_touch;
  std::optional<bool> container_support;
  bool operator==(const JvmSizing&) const = default;
};

// The class loaders of one type.
struct LoaderGroup {
  // Such as "groovy.lang.GroovyClassLoader$InnerLoader", or kBootLoader.
  std::string type;
  Count loaders = 0;
  // With array classes, and without hidden ones.
  Count classes = 0;
  // Lambdas and other hidden or anonymous classes.
  Count hidden_classes = 0;
  bool operator==(const LoaderGroup&) const = default;
};

inline constexpr char kBootLoader[] = "<boot class loader>";

// Classes of one type of loader, whose names are the same but for numbers.
struct ClassGroup {
  // Such as "Script#" or "com.shop.Getters$$Lambda".
  std::string name;
  std::string loader_type;
  bool hidden = false;
  Count classes = 0;
  bool operator==(const ClassGroup&) const = default;
};

}  // namespace memstat
