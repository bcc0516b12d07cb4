// Prints the us that the first sight of a return address costs: with our reader, and with libunwind.
#include <cstdio>

#include "shim/arch/unwind_rule.hpp"
#include "shim/elf/eh_frame.hpp"
#include "shim/elf/loaded_image.hpp"
#include "shim/os/system.hpp"

namespace os = memstat::os;

int main() {
  const auto libc = os::locate_module(reinterpret_cast<os::Address>(&std::puts));
  if (!libc || !os::load_libunwind()) return 1;
  const os::UnwindTables tables = os::LoadedImage(*libc).unwind_tables();
  const auto functions = os::frame_index(tables);
  const auto microseconds_each = [&](auto find_rule) {
    const std::int64_t start_ns = os::clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (std::size_t index = 1; index < functions.size(); ++index) {
      const os::Address middle = (functions[index - 1].function + functions[index].function) / 2;
      find_rule(tables.header + middle, tables);
    }
    return static_cast<double>(os::clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / 1e3 /
           static_cast<double>(functions.size());
  };
  const double ours = microseconds_each(os::read_common_rule);
  std::printf("result %.2f %.2f\n", ours, microseconds_each(os::ask_libunwind));
}
