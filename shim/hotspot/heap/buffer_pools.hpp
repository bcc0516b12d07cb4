// What the objects of a buffer pool say about the blocks that it cuts up.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "shim/hotspot/heap/paths.hpp"

namespace memstat::hotspot::heap {

// For Class::pool_rules. The name is dotted, and its package may have been relocated.
std::uint16_t pool_rules_for(std::string_view class_name);

class BufferPools {
 public:
  BufferPools(Classes& classes, Metadata& metadata) : classes_(classes), metadata_(metadata) {}

  // For each strongly reachable object whose class has rules.
  void count(Address object, const Class& type, PathId path);
  std::vector<BufferPool> describe(Paths& paths) const;

 private:
  struct Sum {
    Bytes bytes = 0;
    Count count = 0;
  };
  struct Pool {
    BufferPool figures;
    // By path and class.
    std::map<std::pair<PathId, Address>, Sum> buffers;
  };

  bool is_direct(Address memory);

  Classes& classes_;
  Metadata& metadata_;
  std::map<std::string_view, Pool> pools_;
  FlatMap<bool> direct_classes_;
};

}  // namespace memstat::hotspot::heap
