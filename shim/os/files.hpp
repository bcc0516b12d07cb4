// Files, and other threads' memory, while a dump is built. These allocate, so they are not for hooks.
#pragma once

#include <fcntl.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "shim/arch/cpu.hpp"

namespace memstat::os {

// A device and an inode.
using FileIdentity = std::pair<dev_t, ino_t>;
// Empty where the descriptor is not open.
std::optional<FileIdentity> identify(int descriptor);

// An open file. False, with errno set, where it could not be opened.
class Descriptor {
 public:
  explicit Descriptor(const std::string& path, int flags = O_RDONLY);
  ~Descriptor() { close(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  explicit operator bool() const { return number_ >= 0; }
  // -1 once the host has closed it: the number may since have gone to a file of the host's.
  int number() const;
  // Gives 0, or -errno.
  long close();

 private:
  int number_;
  std::optional<FileIdentity> identity_;
};

// In the child of a fork: closes the files that another thread was reading just then.
void close_inherited_descriptors();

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
