// The formats are those of the kernel's filesystems/proc.rst and admin-guide/mm/pagemap.rst.
#include "shim/proc/address_space.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "shim/os/system.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::os {
namespace {

constexpr std::uint64_t kPresent = std::uint64_t{1} << 63;
constexpr std::uint64_t kFileOrSharedMemory = std::uint64_t{1} << 61;
constexpr std::uint64_t kExclusive = std::uint64_t{1} << 56;

// "START-END PERMISSIONS OFFSET DEVICE INODE   NAME". Empty for [vsyscall], which lies beyond user space.
std::optional<KernelMapping> parse_mapping(std::string_view line) {
  const std::optional<std::int64_t> start = leading_number(take_word(line, '-'), 16);
  const std::optional<std::int64_t> end = leading_number(take_word(line), 16);
  if (!start || !end) return std::nullopt;
  const bool accessible = !take_word(line).starts_with("---");
  const std::int64_t offset = leading_number(take_word(line), 16).value_or(0);
  for (int skipped = 0; skipped < 2; ++skipped) {
    take_word(line);
  }
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
  constexpr std::string_view kDeleted = " (deleted)";
  const bool deleted = line.ends_with(kDeleted);
  if (deleted) line.remove_suffix(kDeleted.size());
  return KernelMapping{static_cast<Address>(*start),
                       static_cast<Address>(*end),
                       accessible,
                       std::string(line),
                       deleted,
                       offset};
}

void parse_figure(std::string_view line, KernelMapping& mapping) {
  const std::string_view key = take_word(line, ':');
  if (key == "Rss") mapping.rss_bytes = leading_number(line).value_or(0) * 1024;
  if (key.starts_with("Shared_") && leading_number(line) > 0) mapping.has_shared_pages = true;
}

}  // namespace

bool for_each_kernel_mapping(const std::string& path,
                             const std::function<void(const KernelMapping&)>& visit) {
  std::optional<KernelMapping> mapping;
  Address seen_end = 0;
  std::int64_t seen_rss_bytes = 0;
  // The kernel lists a mapping again where it has grown meanwhile, as a heap of glibc's often has.
  const auto visit_new_part = [&] {
    if (!mapping || mapping->end <= seen_end) return;
    const std::int64_t before_bytes = std::exchange(seen_rss_bytes, mapping->rss_bytes.value_or(0));
    if (mapping->start < seen_end) {
      mapping->offset += static_cast<std::int64_t>(seen_end - mapping->start);
      mapping->start = seen_end;
      const auto new_bytes = static_cast<std::int64_t>(mapping->end - seen_end);
      if (mapping->rss_bytes)
        mapping->rss_bytes = std::clamp<std::int64_t>(seen_rss_bytes - before_bytes, 0, new_bytes);
    }
    seen_end = mapping->end;
    visit(*mapping);
  };
  const bool was_read = for_each_line(path, [&](std::string_view line) {
    // Keys start with a capital, and addresses are in lower case.
    if (line.empty() || (line[0] >= 'A' && line[0] <= 'Z')) {
      if (mapping) parse_figure(line, *mapping);
      return;
    }
    visit_new_part();
    mapping = parse_mapping(line);
  });
  if (was_read) visit_new_part();
  return was_read;
}

Span read_program_heap() {
  constexpr int kStartOfHeapField = 47;
  const auto start =
      static_cast<Address>(read_stat_field(own_proc_file("stat"), kStartOfHeapField).value_or(0));
  return start == 0 ? Span{} : Span{start, std::max(start, page_ceiling(system_call(SYS_brk, 0)))};
}

ResidentPages::ResidentPages() : pagemap_(own_proc_file("pagemap")) {
  // Some sandboxes have the file but leave it blank. The page of this very object must show in it.
  counts_shared_ = true;
  if (!load_window(page_floor(address_of(&source_))) || pages_before_[1] != 1) fall_back_on_smaps();
  counts_shared_ = false;
  start_ = end_ = 0;
}

void ResidentPages::count_shared_pages() {
  if (!counts_shared_) start_ = end_ = 0;
  counts_shared_ = true;
}

bool ResidentPages::load_window(Address start) {
  std::array<std::uint64_t, kWindowPages> entries{};
  // The file ends with the address space.
  if (system_call(SYS_pread64, pagemap_.number(), entries.data(), sizeof entries,
                  start / page_bytes() * sizeof entries[0]) <= 0) {
    return false;
  }
  const std::uint64_t any_of = counts_shared_ ? kPresent : kFileOrSharedMemory | kExclusive;
  for (std::size_t page = 0; page < kWindowPages; ++page) {
    const bool resident = (entries[page] & kPresent) != 0 && (entries[page] & any_of) != 0;
    pages_before_[page + 1] = pages_before_[page] + (resident ? 1 : 0);
  }
  start_ = start;
  end_ = start + kWindowPages * page_bytes();
  return true;
}

void ResidentPages::fall_back_on_smaps() {
  start_ = end_ = 0;
  const bool was_read = for_each_kernel_mapping(own_proc_file("smaps"), [&](const KernelMapping& mapping) {
    if (mapping.rss_bytes > 0) sums_.push_back({mapping.start, mapping.end, *mapping.rss_bytes});
  });
  source_ = was_read && !sums_.empty() ? Source::smaps : Source::none;
}

std::int64_t ResidentPages::estimate(Address start, Address end) const {
  if (source_ == Source::none) return static_cast<std::int64_t>(end - start);
  double bytes = 0;
  for (auto sum = std::ranges::upper_bound(sums_, start, {}, &Sum::end);
       sum != sums_.end() && sum->start < end; ++sum) {
    const Address overlap = std::min(end, sum->end) - std::max(start, sum->start);
    bytes += static_cast<double>(sum->rss_bytes) * static_cast<double>(overlap) /
             static_cast<double>(sum->end - sum->start);
  }
  return std::llround(bytes);
}

std::int64_t ResidentPages::bytes_across_windows(Address start, Address end) {
  std::int64_t bytes = 0;
  for (; start < end; start = end_) {
    const bool is_in_window = start >= start_ && start < end_;
    if (source_ == Source::pagemap && !is_in_window && !load_window(page_floor(start))) fall_back_on_smaps();
    if (source_ != Source::pagemap) return bytes + estimate(start, end);
    bytes += bytes_before(std::min(end, end_)) - bytes_before(start);
  }
  return bytes;
}

}  // namespace memstat::os
