// libFuzzer's target: any text is either refused as a dump, or gives one that can be written and read again.
#include <cstdlib>

#include "analyzer/error.hpp"
#include "analyzer/read/json_reader.hpp"
#include "report/json_writer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace memstat;
  Snapshot snapshot;
  try {
    snapshot = read_json({reinterpret_cast<const char*>(data), size});
  } catch (const InputError&) {
    return 0;
  }
  std::string json;
  write_json(snapshot, [&](std::string_view piece) { json += piece; });
  if (read_json(json) != snapshot) std::abort();
  return 0;
}
