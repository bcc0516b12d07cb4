#include "shim/classify/frames.hpp"

#include "shim/classify/jvm.hpp"
#include "shim/elf/eh_frame.hpp"
#include "shim/track/key_table.hpp"

namespace memstat::classify {
namespace {

constinit track::KeyTable<FrameRecord*, 2 * track::kMaxSites> frames;
// Generated code comes and goes at ever new addresses, which would fill the tables.
constinit FrameRecord generated_code{.function = ""};

}  // namespace

FrameRecord* frame_at(os::Address return_address) {
  os::Module* module = os::module_at(return_address - 1);
  if (module == nullptr) {
    if (generated_code.address == 0) generated_code.address = return_address;
    return &generated_code;
  }
  const os::Address offset = return_address - module->bias;
  FrameRecord** known = frames.find_or_add({offset, module->id});
  if (known == nullptr || *known != nullptr) return known == nullptr ? nullptr : *known;

  auto* frame = os::make_permanent<FrameRecord>();
  if (frame == nullptr) return nullptr;
  *frame = {return_address, module, offset};
  // A library can be unloaded before a dump wants the name. libjvm never is, and its frames are many.
  if (!jvm::is_part(*module)) function_of(*frame);
  return *known = frame;
}

os::UnwindRule rule_of(FrameRecord& frame) {
  if (frame.module == nullptr) return {};
  const os::Address address = frame.module->bias + frame.module_offset;
  const os::UnwindTables& tables = frame.module->unwind_tables;
  if (!frame.rule) frame.rule = os::read_common_rule(address, tables);
  if (!frame.rule) frame.rule = os::ask_libunwind(address, tables);
  return *frame.rule;
}

std::string_view function_of(FrameRecord& frame) {
  if (frame.function == nullptr) {
    const os::Symbol symbol = frame.module->symbols.function_at(frame.module_offset - 1);
    const char* copy = symbol.name.empty() ? nullptr : os::copy_permanently(symbol.name);
    frame.function = copy == nullptr ? "" : copy;
    frame.function_offset = static_cast<std::uint32_t>(frame.module_offset - symbol.start);
  }
  return frame.function;
}

}  // namespace memstat::classify
