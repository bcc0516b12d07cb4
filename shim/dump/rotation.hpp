#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <string>

namespace memstat::dump {

// Keeps the first dump of a series and the last few. It deletes a file only while that is still the very one
// that this process wrote.
class Rotation {
 public:
  explicit Rotation(std::size_t last_kept) : last_kept_(last_kept) {}

  // The prefix of a dump that has just been written.
  void add(const std::string& prefix);

 private:
  // The inode, the size and the time of the last change.
  using Identity = std::optional<std::array<std::int64_t, 4>>;
  struct Dump {
    std::string prefix;
    Identity text;
    Identity json;
  };

  static Identity identify(const std::string& path);

  std::size_t last_kept_;
  std::string first_prefix_;
  std::list<Dump> dumps_;
};

}  // namespace memstat::dump
