// The kernel's own view of the process's memory. Nothing here touches a page of the host's.
// These allocate, so they are not for hooks.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "shim/arch/cpu.hpp"
#include "shim/os/files.hpp"

namespace memstat::os {

// The kernel merges neighbours that are alike, so an anonymous one can have several owners.
struct KernelMapping {
  Address start = 0;
  Address end = 0;
  bool accessible = false;
  // A file's path, a label such as "[heap]", or nothing.
  std::string name;
  bool deleted = false;
  // Where in the file it starts.
  std::int64_t offset = 0;
  // Only from smaps.
  std::optional<std::int64_t> rss_bytes;
  bool has_shared_pages = false;

  bool is_file() const { return name.starts_with('/'); }
};

// Reads a maps or smaps file, and gives no address twice. False, with errno set, where it cannot be read.
bool for_each_kernel_mapping(const std::string& path, const std::function<void(const KernelMapping&)>& visit);

// What brk has added to the program. Empty where that is not known.
Span read_program_heap();

// Which pages count towards RSS, asked 2 MB at a time, so that the kernel holds no lock of the host's for
// long.
class ResidentPages {
 public:
  // The best that can be read. smaps has only a sum for each mapping, which is then spread evenly. With
  // neither, every page counts.
  enum class Source { pagemap, smaps, none };

  ResidentPages();

  // It can get worse as reads fail.
  Source source() const { return source_; }
  // pagemap shows the kernel's zero page, which is in no RSS, as it does a page that is shared with a forked
  // child. Neither counts until this is called, and then both do.
  void count_shared_pages();

  // The bytes of the range that lie on resident pages. It is fastest in order of address.
  std::int64_t bytes_in(Address start, Address end) {
    if (start < start_ || end > end_) return bytes_across_windows(start, end);
    return bytes_before(end) - bytes_before(start);
  }
  // Whether reading here would bring a page in, as far as that is known.
  bool is_absent(Address address) {
    return source_ == Source::pagemap && bytes_in(address, address + 1) == 0;
  }

 private:
  static constexpr std::size_t kWindowPages = 512;

  struct Sum {
    Address start;
    Address end;
    std::int64_t rss_bytes;
  };

  std::int64_t bytes_before(Address address) const {
    const std::size_t page = (address - start_) / page_bytes();
    const auto offset = static_cast<std::int64_t>(address % page_bytes());
    return pages_before_[page] * static_cast<std::int64_t>(page_bytes()) +
           (pages_before_[page + 1] - pages_before_[page]) * offset;
  }
  std::int64_t bytes_across_windows(Address start, Address end);
  bool load_window(Address start);
  void fall_back_on_smaps();
  std::int64_t estimate(Address start, Address end) const;

  Descriptor pagemap_;
  Source source_ = Source::pagemap;
  bool counts_shared_ = false;
  // The window, and for each of its pages the number of resident ones before it.
  Address start_ = 0;
  Address end_ = 0;
  std::array<std::uint16_t, kWindowPages + 2> pages_before_{};
  std::vector<Sum> sums_;
};

}  // namespace memstat::os
