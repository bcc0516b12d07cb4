// Files, and other threads' memory, while a dump is built. These allocate, so they are not for hooks.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "shim/arch/cpu.hpp"
#include "shim/os/descriptors.hpp"

namespace memstat::os {

// Empty, with errno set, where the file cannot be read or is larger than the limit.
std::optional<std::string> read_file(const std::string& path, std::size_t limit_bytes = 1 << 20);

// Gives 0 or an errno. The SIGPIPE or SIGXFSZ of a failed write never reaches the host. Only inside an
// OwnScope.
int write_all(int descriptor, std::string_view text);
// The same with one call. Gives the number of bytes, or -errno.
long write_some(int descriptor, std::string_view text);

// As strerror, which takes the locale's lock.
std::string describe_error(int error);

// Copies through the kernel, so that memory which is being unmapped gives false and no fault.
bool read_memory(Address address, void* into, std::size_t bytes);

template <typename T>
std::optional<T> read_memory(Address address) {
  T value{};
  return read_memory(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
}

// At most a page long.
struct WordRange {
  Address start;
  std::size_t words;
};

// The same for many ranges, with few system calls. Calls visit(index, contents) for each that could be read.
void read_each(std::span<const WordRange> ranges,
               const std::function<void(std::size_t, std::span<const Address>)>& visit);

}  // namespace memstat::os
