// The kernel's rules are those of mm/mlock.c.
#include "shim/proc/locking.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "shim/elf/module.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/address_space.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::os {
namespace {

// Empty where they cannot be read.
std::vector<Span> host_mappings() {
  std::vector<Span> all;
  const auto add = [&](const KernelMapping& mapping) { all.push_back({mapping.start, mapping.end}); };
  if (!for_each_kernel_mapping(own_proc_file("maps"), add)) return {};
  std::vector<Span> own;
  if (const auto library = locate_module(reinterpret_cast<Address>(&host_mappings))) {
    own.push_back({library->start, page_ceiling(library->end)});
  }
  for_each_own_mapping([&](Address start, std::size_t bytes) { own.push_back({start, start + bytes}); });
  std::ranges::sort(own, {}, &Span::end);

  std::vector<Span> host;
  for (Span rest : all) {
    for (auto ours = std::ranges::upper_bound(own, rest.start, {}, &Span::end);
         ours != own.end() && ours->start < rest.end; ++ours) {
      if (rest.start < ours->start) host.push_back({rest.start, ours->start});
      rest.start = ours->end;
    }
    if (rest.start < rest.end) host.push_back(rest);
  }
  return host;
}

bool fits_the_limit(const std::vector<Span>& spans) {
  rlimit limit{};
  system_call(SYS_prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit);
  std::size_t bytes = 0;
  for (const Span& span : spans) {
    bytes += span.end - span.start;
  }
  return bytes <= limit.rlim_cur;
}

bool lock_one_by_one(int flags) {
  // This asks the kernel's leave, and touches no page.
  const long result = system_call(SYS_mlockall, flags | MCL_ONFAULT);
  if (result != 0 && (result != -ENOMEM || !fits_the_limit(host_mappings()))) return false;
  if ((flags & MCL_FUTURE) != 0 && system_call(SYS_mlockall, flags & ~MCL_CURRENT) != 0) return false;
  const std::vector<Span> spans = host_mappings();
  unlock_own_memory();
  // As in mlockall, it is no error that some cannot be filled.
  for (const Span& span : spans) {
    system_call(SYS_mlock2, span.start, span.end - span.start,
                (flags & MCL_ONFAULT) != 0 ? MLOCK_ONFAULT : 0);
  }
  return !spans.empty();
}

}  // namespace

bool lock_all_but_our_own(int flags) noexcept {
  const OwnScope scope;
  try {
    return (flags & MCL_CURRENT) != 0 && lock_one_by_one(flags);
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace memstat::os
