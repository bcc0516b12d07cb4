// Allocates through each operator new, and frees through each operator delete.
#include <cstdint>
#include <new>

#include "steps.h"

namespace {

constexpr std::align_val_t kAlignment{128};
int handler_calls = 0;

void fail_to_allocate() {
  const volatile std::size_t too_much = SIZE_MAX / 4;
  EXPECT(operator new(too_much, std::nothrow) == nullptr);
  std::set_new_handler([] {
    ++handler_calls;
    std::set_new_handler(nullptr);
  });
  try {
    operator delete[](operator new[](too_much));
  } catch (const std::bad_alloc&) {
    ++handler_calls;
  }
  EXPECT(handler_calls == 2);
}

}  // namespace

int main(int argument_count, char**) {
  if (argument_count > 1) fail_to_allocate();
  pause_at("start");
  void* blocks[] = {
      operator new(1),
      operator new[](2),
      operator new(4),
      operator new[](8),
      operator new(16, std::nothrow),
      operator new[](32, std::nothrow),
      operator new(64, kAlignment),
      operator new[](128, kAlignment),
      operator new(256, kAlignment),
      operator new[](512, kAlignment),
      operator new(1024, kAlignment, std::nothrow),
      operator new[](2048, kAlignment, std::nothrow),
  };
  for (int index = 6; index < 12; ++index) {
    EXPECT(reinterpret_cast<std::uintptr_t>(blocks[index]) % 128 == 0);
  }
  pause_at("allocated");
  operator delete(blocks[0]);
  operator delete[](blocks[1]);
  operator delete (blocks[2], std::size_t{4});
  operator delete[](blocks[3], std::size_t{8});
  operator delete(blocks[4], std::nothrow);
  operator delete[](blocks[5], std::nothrow);
  operator delete(blocks[6], kAlignment);
  operator delete[](blocks[7], kAlignment);
  operator delete (blocks[8], std::size_t{256}, kAlignment);
  operator delete[](blocks[9], std::size_t{512}, kAlignment);
  operator delete(blocks[10], kAlignment, std::nothrow);
  operator delete[](blocks[11], kAlignment, std::nothrow);
  pause_at("freed");
}
