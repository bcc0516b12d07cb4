// Our reader of common unwind rules, with libunwind as the reference.
#include <dlfcn.h>

#include <array>

#include "shim/arch/unwind_rule.hpp"
#include "shim/elf/eh_frame.hpp"
#include "shim/elf/loaded_image.hpp"
#include "shim/os/system.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

// The address after each direct call, or what looks like one, in every eighth function.
std::vector<os::Address> return_addresses(const os::Placement& module) {
  std::vector<os::Address> addresses;
  const std::span<const os::FrameIndexEntry> index = os::frame_index(os::LoadedImage(module).unwind_tables());
  const os::Address base = os::LoadedImage(module).unwind_tables().header;
  for (std::size_t entry = 1; entry + 1 < index.size(); entry += 8) {
    for (os::Address at = base + index[entry].function + 6; at <= base + index[entry + 1].function; ++at) {
      if (module.contains(os::call_before(at).target)) addresses.push_back(at);
    }
  }
  return addresses;
}

void compare_rules(const std::string& library, const char* any_function) {
  CAPTURE(library);
  void* handle = dlopen(library.c_str(), RTLD_LAZY);
  REQUIRE(handle != nullptr);
  const os::Placement module = os::locate_module(os::address_of(dlsym(handle, any_function))).value();
  const std::vector<os::Address> addresses = return_addresses(module);
  const os::UnwindTables tables = os::LoadedImage(module).unwind_tables();
  std::size_t read = 0;
  std::size_t different = 0;
  for (const os::Address address : addresses) {
    const std::optional<os::UnwindRule> ours = os::read_common_rule(address, tables);
    if (ours && ours->base != os::UnwindRule::Base::end_of_stack) ++read;
    if (ours && ours != os::ask_libunwind(address, tables)) ++different;
  }
  CHECK(addresses.size() > 500);
  CHECK(read > addresses.size() * 95 / 100);
  CHECK(different == 0);
}

}  // namespace

TEST_CASE("our unwind rules equal libunwind's in libc, libstdc++ and libjvm") {
  REQUIRE(os::load_libunwind());
  compare_rules("libc.so.6", "getpid");
  compare_rules("libstdc++.so.6", "__cxa_throw");
  for (const Jdk& jdk : jdks({17})) {
    compare_rules(jdk.home / "lib/server/libjvm.so", "JNI_CreateJavaVM");
  }
}

TEST_CASE("an unwind reads nothing outside the stack") {
  std::array<os::Address, 4> stack = {0, 0x5000, 0x401000, 0};
  const os::Address start = os::address_of(stack.data());
  const os::Address end = start + sizeof stack;
  os::Cursor cursor{start, start + 8, 0};
  REQUIRE(os::unwind(cursor, os::kFramePointerRule, end));
  CHECK(cursor.pc == 0x401000);
  CHECK(cursor.bp == 0x5000);
  CHECK_FALSE(os::unwind(cursor, os::kFramePointerRule, end));
  CHECK_FALSE(os::unwind(cursor, os::UnwindRule::of(os::UnwindRule::Base::sp, 16, {}, 0, -8), end));
}

}  // namespace memstat::test
