// Our own open files, which share a table with the host's.
#pragma once

#include <fcntl.h>

#include <optional>
#include <string>
#include <utility>

namespace memstat::os {

// Each is a set of flags that is harmless, and that no program has a reason to combine. So they tell our
// descriptors from the host's from the moment of the open. Unlike appending, they need no permission from
// SELinux. O_DSYNC does nothing on a read or a stream, and O_ASYNC nothing unless fcntl sets it.
inline constexpr int kToRead = O_RDONLY | O_NONBLOCK | O_DSYNC;
inline constexpr int kToWriteFile = O_WRONLY | O_NONBLOCK | O_ASYNC | O_NOFOLLOW;
inline constexpr int kToWriteStream = O_WRONLY | O_NONBLOCK | O_ASYNC | O_DSYNC;

// The flags include one of the sets above. Gives a descriptor, or -errno. A hook may call it.
int open_own(const char* path, int flags);

// In the child of a fork: closes what other threads had open through open_own just then.
void close_inherited_descriptors();

// A device and an inode.
using FileIdentity = std::pair<dev_t, ino_t>;
// Empty where the descriptor is not open.
std::optional<FileIdentity> identify(int descriptor);

// An open file. False, with errno set, where it could not be opened.
class Descriptor {
 public:
  explicit Descriptor(const std::string& path, int flags = kToRead);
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

}  // namespace memstat::os
