#include "shim/os/files.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <vector>

#include "shim/os/system.hpp"

namespace memstat::os {

std::optional<std::string> read_file(const std::string& path, std::size_t limit_bytes) {
  const Descriptor file(path);
  if (!file) return std::nullopt;
  long result = 0;
  std::string text;
  std::array<char, kSmallestPageBytes> buffer{};
  while ((result = system_call(SYS_read, file.number(), buffer.data(), buffer.size())) > 0 &&
         text.size() <= limit_bytes) {
    text.append(buffer.data(), result);
  }
  if (result == 0 && text.size() <= limit_bytes) return text;
  errno = result < 0 ? static_cast<int>(-result) : EFBIG;
  return std::nullopt;
}

long write_some(int descriptor, std::string_view text) {
  const long written = system_call(SYS_write, descriptor, text.data(), text.size());
  if (written == -EPIPE || written == -EFBIG) {
    const std::uint64_t raised = std::uint64_t{1} << ((written == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
    const timespec no_wait{};
    system_call(SYS_rt_sigtimedwait, &raised, 0, &no_wait, sizeof raised);
  }
  return written;
}

int write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const long written = write_some(descriptor, text);
    if (written < 0 && written != -EINTR) return static_cast<int>(-written);
    if (written > 0) text.remove_prefix(written);
  }
  return 0;
}

std::string describe_error(int error) {
  const char* description = strerrordesc_np(error);
  return description == nullptr ? "error " + std::to_string(error) : description;
}

namespace {

// A write fails, and does not fault, for memory that cannot be read.
[[gnu::cold]] long copy_through_pipe(std::span<const iovec> ranges, char* into) {
  std::array<int, 2> ends{};
  if (system_call(SYS_pipe2, ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return -1;
  long copied = 0;
  const auto copy = [&](const iovec& range) {
    for (std::size_t done = 0; done < range.iov_len;) {
      const long bytes =
          system_call(SYS_write, ends[1], address_of(range.iov_base) + done, range.iov_len - done);
      if (bytes <= 0 || system_call(SYS_read, ends[0], into + copied, bytes) != bytes) return false;
      done += bytes;
      copied += bytes;
    }
    return true;
  };
  std::ranges::all_of(ranges, copy);
  for (const int end : ends) {
    system_call(SYS_close, end);
  }
  return copied;
}

// Gives the number of bytes before the first that cannot be read, or less.
long copy_memory(std::span<const iovec> ranges, void* into, std::size_t bytes) {
  const iovec local{into, bytes};
  const long result =
      system_call(SYS_process_vm_readv, system_call(SYS_gettid), &local, 1, ranges.data(), ranges.size(), 0);
  // QEMU's user mode lacks the call. Where a sandbox forbids it, that is respected.
  return result == -ENOSYS ? copy_through_pipe(ranges, static_cast<char*>(into)) : result;
}

}  // namespace

bool read_memory(Address address, void* into, std::size_t bytes) {
  const iovec remote{reinterpret_cast<void*>(address), bytes};
  return copy_memory({&remote, 1}, into, bytes) == static_cast<long>(bytes);
}

void read_each(std::span<const WordRange> ranges,
               const std::function<void(std::size_t, std::span<const Address>)>& visit) {
  std::vector<Address> buffer(16 * page_bytes() / sizeof(Address));
  std::array<iovec, 256> remote{};
  for (std::size_t next = 0; next < ranges.size();) {
    const std::size_t first = next;
    std::size_t words = 0;
    while (next < ranges.size() && next - first < remote.size() &&
           words + ranges[next].words <= buffer.size()) {
      remote[next - first] = {reinterpret_cast<void*>(ranges[next].start),
                              ranges[next].words * sizeof(Address)};
      words += ranges[next++].words;
    }
    const long bytes =
        copy_memory(std::span(remote).first(next - first), buffer.data(), words * sizeof(Address));
    std::span<const Address> read = std::span(buffer).first(std::max(bytes, 0L) / sizeof(Address));
    std::size_t index = first;
    for (; index < next && ranges[index].words <= read.size(); ++index) {
      visit(index, read.first(ranges[index].words));
      read = read.subspan(ranges[index].words);
    }
    // The kernel stops at the first range that it cannot read.
    if (index < next || next == first) next = index + 1;
  }
}

}  // namespace memstat::os
