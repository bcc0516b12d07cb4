// libunwind, kept away from the host. Linking it would take over _Unwind_*, and its local mode takes the
// loader's lock and probes memory through a pipe. So it is loaded out of sight, and steps over a made-up
// stack whose contents reveal the rule.
#include <dlfcn.h>
#include <libunwind.h>

#include <atomic>
#include <cerrno>
#include <utility>

#include "shim/arch/unwind_rule.hpp"
#include "shim/elf/eh_frame.hpp"
#include "shim/elf/imports.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/system.hpp"

#define MEMSTAT_QUOTE(name) #name
#define MEMSTAT_SYMBOL_NAME(macro) MEMSTAT_QUOTE(macro)

namespace memstat::os {
namespace {

// No real address looks like these. A load from the made-up stack gives its own address with kLoaded added.
constexpr Address kFakeSp = Address{1} << 52;
constexpr Address kFakeBp = Address{2} << 52;
constexpr Address kFakeOther = Address{3} << 52;
constexpr Address kLoaded = Address{1} << 56;

struct Library {
  decltype(&unw_init_remote) init_remote = nullptr;
  decltype(&unw_step) step = nullptr;
  decltype(&unw_get_reg) get_reg = nullptr;
  int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int, void*) = nullptr;
  unw_addr_space_t space = nullptr;
};

constinit Library libunwind;

struct Question {
  Address return_address;
  UnwindTables tables;
  bool has_entry = false;
};

int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t* info, int need_unwind_info,
                   void* argument) {
  auto& question = *static_cast<Question*>(argument);
  const std::span<const FrameIndexEntry> index = frame_index(question.tables);
  if (index.empty() || question.return_address - pc > 1) return -UNW_ENOINFO;
  unw_dyn_info_t table{};
  table.start_ip = pc;
  table.end_ip = pc + 1;
  table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  table.u.rti.segbase = question.tables.header;
  table.u.rti.table_data = address_of(index.data());
  table.u.rti.table_len = index.size_bytes() / sizeof(unw_word_t);
  const int result = libunwind.search_table(space, pc, &table, info, need_unwind_info, argument);
  question.has_entry |= result == 0;
  return result;
}

int access_mem(unw_addr_space_t, unw_word_t address, unw_word_t* value, int write, void* argument) {
  if (write != 0) return -UNW_EINVAL;
  *value = address + kLoaded;
  if (address >> kAddressBits != 0) return 0;
  // It reads whole words, and follows the pointer to a function's personality, which we have no use for.
  const Span bounds = static_cast<Question*>(argument)->tables.bounds;
  *value = address >= page_floor(bounds.start) && address + sizeof *value <= page_ceiling(bounds.end)
               ? load<unw_word_t>(address)
               : 0;
  return 0;
}

int access_reg(unw_addr_space_t, unw_regnum_t number, unw_word_t* value, int write, void* argument) {
  if (write != 0) return -UNW_EREADONLYREG;
  *value = number == kDwarfProgramCounter ? static_cast<Question*>(argument)->return_address
           : number == kDwarfStackPointer ? kFakeSp
           : number == kDwarfFramePointer ? kFakeBp
                                          : kFakeOther;
  return 0;
}

UnwindRule rule_that_gives(const Cursor& caller) {
  using Base = UnwindRule::Base;
  using SavedBp = UnwindRule::SavedBp;
  const auto offset = [](Address value, Address from) { return static_cast<std::int64_t>(value - from); };
  const Address pc_offset = caller.pc - (caller.sp + kLoaded);
  // Only the right origin leaves an offset that fits in a rule.
  for (const auto& [base, origin] :
       {std::pair{Base::sp, kFakeSp}, {Base::bp, kFakeBp}, {Base::loaded_from_bp, kFakeBp + kLoaded}}) {
    for (const auto& [saved, place] : {std::pair{SavedBp::unchanged, kFakeBp},
                                       {SavedBp::at_cfa, caller.sp + kLoaded},
                                       {SavedBp::at_bp, kFakeBp + kLoaded}}) {
      const UnwindRule rule = UnwindRule::of(base, offset(caller.sp, origin), saved, offset(caller.bp, place),
                                             static_cast<std::int64_t>(pc_offset));
      if (rule.base == base && (saved != SavedBp::unchanged || rule.bp_offset == 0)) return rule;
    }
  }
  return {};
}

UnwindRule step_once(Address return_address, const UnwindTables& tables) {
  // libunwind takes the first address of a walk for the instruction itself, not for the one after a call.
  Question question{return_address - 1, tables};
  unw_cursor_t cursor;
  Cursor caller{};
  if (libunwind.init_remote(&cursor, libunwind.space, &question) != 0 || tables.header == 0) return {};
  const bool stepped = libunwind.step(&cursor) > 0 && question.has_entry &&
                       libunwind.get_reg(&cursor, UNW_REG_SP, &caller.sp) == 0 &&
                       libunwind.get_reg(&cursor, UNW_REG_IP, &caller.pc) == 0 &&
                       libunwind.get_reg(&cursor, kDwarfFramePointer, &caller.bp) == 0;
  return stepped ? rule_that_gives(caller) : UnwindRule{};
}

// As it starts, libunwind 1.6 opens a pipe and tries mincore, which our use of it never needs. The host must
// not find the pipe, and a seccomp filter can kill for the other. Refused, it does without them. A host that
// loads the same copy later gets the real calls.
constinit void* real_pipe = nullptr;
constinit void* real_mincore = nullptr;

template <void*& Real>
int refuse_to_us(Address first, Address second, Address third) {
  if (!inside_memstat)
    return reinterpret_cast<int (*)(Address, Address, Address)>(Real)(first, second, third);
  errno = ENOSYS;
  return -1;
}

template <void*& Real>
void* refusal_for(const Import& import) {
  Real = import.target;
  return reinterpret_cast<void*>(refuse_to_us<Real>);
}

void* replace_probe(const Import& import) {
  if (import.name == "pipe2") return refusal_for<real_pipe>(import);
  return import.name == "mincore" ? refusal_for<real_mincore>(import) : nullptr;
}

}  // namespace

bool load_libunwind() {
  if (libunwind.space != nullptr) return true;
  // The host may allocate while it holds a lock of that copy's.
  if (dlopen(kLibunwindName, RTLD_LAZY | RTLD_NOLOAD) != nullptr) return false;
  void* handle = dlopen(kLibunwindName, RTLD_NOW | RTLD_LOCAL);
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    return function != nullptr;
  };
  decltype(&unw_create_addr_space) create_space = nullptr;
  if (handle == nullptr || !find(create_space, MEMSTAT_SYMBOL_NAME(unw_create_addr_space)) ||
      !find(libunwind.init_remote, MEMSTAT_SYMBOL_NAME(unw_init_remote)) ||
      !find(libunwind.step, MEMSTAT_SYMBOL_NAME(unw_step)) ||
      !find(libunwind.get_reg, MEMSTAT_SYMBOL_NAME(unw_get_reg)) ||
      !find(libunwind.search_table, MEMSTAT_SYMBOL_NAME(UNW_OBJ(dwarf_search_unwind_table)))) {
    dlerror();
    return false;
  }
  const std::optional<Placement> module = locate_module(reinterpret_cast<Address>(create_space));
  if (!module) return false;
  rewrite_imports(*module, replace_probe);
  unw_accessors_t accessors{};
  accessors.find_proc_info = find_proc_info;
  accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
  accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int { return -UNW_ENOINFO; };
  accessors.access_mem = access_mem;
  accessors.access_reg = access_reg;
  libunwind.space = create_space(&accessors, 0);
  // It sets itself up at its first use, which must not be inside a hook.
  ask_libunwind(0, {});
  return libunwind.space != nullptr;
}

UnwindRule ask_libunwind(Address return_address, const UnwindTables& tables) {
  // It stays set in a child that was forked during a step, where libunwind's own locks may be held for ever.
  static constinit std::atomic<bool> is_stepping{false};
  if (libunwind.space == nullptr || is_stepping.exchange(true)) return {};
  const UnwindRule rule = step_once(return_address, tables);
  is_stepping = false;
  return rule;
}

}  // namespace memstat::os
