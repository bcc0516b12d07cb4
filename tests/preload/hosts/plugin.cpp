// A library that leaks. PLUGIN names its functions, so that two builds can be told apart.
#include <cstdlib>

namespace PLUGIN {

[[gnu::visibility("hidden")]] void* hidden_leak(std::size_t bytes) {
  return std::malloc(bytes);
}

}  // namespace PLUGIN

extern "C" void* exported_leak(std::size_t bytes) {
  return PLUGIN::hidden_leak(bytes) == nullptr ? nullptr : std::calloc(1, bytes + 1);
}
