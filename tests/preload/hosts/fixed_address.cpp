// Not position-independent, so taking a function's address makes a stub in the program its first definition.
#include <new>

#include "steps.h"

int main() {
  void* (*volatile allocate)(std::size_t) = malloc;
  void (*volatile destroy)(void*) = operator delete;
  EXPECT(allocate(1009) != nullptr && operator new(2003) != nullptr);
  destroy(operator new(4001));
  pause_at("allocated");
}
