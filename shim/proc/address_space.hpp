// The kernel's own view of the process's memory. Nothing here touches a page of the host's.
// These allocate, so they are not for hooks.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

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

// Reads a maps or smaps file. False, with errno set, where it cannot be read.
bool for_each_kernel_mapping(const std::string& path, const std::function<void(const KernelMapping&)>& visit);

// Which pages count towards RSS, asked 2 MB at a time, so that the kernel holds no lock of the host's for
// long.
class ResidentPages {
 public:
  // Where the pagemap file cannot be read, mincore stands in. That is right only for anonymous memory, and
  // counts pages that were read but never written.
  explicit ResidentPages(const std::string& pagemap_path);

  bool is_exact() const { return is_exact_; }
  // pagemap shows the kernel's zero page, which is in no RSS, as it does a page that is shared with a forked
  // child. Neither counts until this is called, and then both do.
  void count_shared_pages();

  // The bytes of the range that lie on resident pages. It is fastest in order of address.
  std::int64_t bytes_in(Address start, Address end) {
    if (start < start_ || end > end_) return bytes_across_windows(start, end);
    return bytes_before(end) - bytes_before(start);
  }

 private:
  static constexpr std::size_t kWindowPages = 512;

  std::int64_t bytes_before(Address address) const {
    const std::size_t page = (address - start_) / page_bytes();
    const auto offset = static_cast<std::int64_t>(address % page_bytes());
    return pages_before_[page] * static_cast<std::int64_t>(page_bytes()) +
           (pages_before_[page + 1] - pages_before_[page]) * offset;
  }
  std::int64_t bytes_across_windows(Address start, Address end);
  void load_from_pagemap(Address start);
  void load_from_mincore(Address start, Address end);

  Descriptor pagemap_;
  bool is_exact_ = false;
  bool counts_shared_ = false;
  // The window, and for each of its pages the number of resident ones before it.
  Address start_ = 0;
  Address end_ = 0;
  std::array<std::uint16_t, kWindowPages + 2> pages_before_{};
};

}  // namespace memstat::os
