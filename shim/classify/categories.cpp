#include "shim/classify/categories.hpp"

#include "shim/classify/jvm.hpp"
#include "shim/classify/library_name.hpp"
#include "shim/classify/user_rules.hpp"
#include "shim/libc/libc.hpp"
#include "shim/os/system.hpp"

namespace memstat::classify {
namespace {

bool is_zlib_function(std::string_view name) {
  // Bundled copies often carry a prefix.
  for (const std::string_view prefix : {"z_", "zng_", "Cr_z_", "MOZ_Z_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  name = name.substr(0, name.find('.'));
  return name == "inflate" || name == "deflate" || name == "zcalloc" || name == "updatewindow" ||
         os::starts_with_any(
             name, {"inflateInit", "deflateInit", "inflateCopy", "deflateCopy", "inflateBackInit",
                    "inflateSetDictionary", "Java_java_util_zip_Inflater_", "Java_java_util_zip_Deflater_"});
}

bool is_zlib(FrameRecord& frame) {
  const os::Module& module = *frame.module;
  // In a stripped libzip, the functions that allocate and are not exported are its copy of zlib.
  const bool is_hidden_in_libzip = module.file_name == "libzip.so" && function_of(frame).empty();
  return os::starts_with_any(module.soname, {"libz.so", "libz-ng.so"}) ||
         is_zlib_function(function_of(frame)) || is_hidden_in_libzip;
}

track::CategoryId category_of_code(FrameRecord& frame) {
  os::Module* module = frame.module;
  if (module == nullptr) return track::kUnknown;
  if (module->placement.contains(os::address_of(&classifier_stack))) return track::kMemstat;
  if (jvm::is_part(*module)) {
    if (jvm::is_coarse()) return track::kUnsplitJvm;
  } else if (is_zlib(frame)) {
    return track::kZlib;
  }
  if (module->is_executable) return track::kProgram;
  return track::category_named(library_category_name(module->file_name, module->soname).view());
}

}  // namespace

bool is_wrapper(FrameRecord& frame) {
  if (frame.module == nullptr) return false;
  if (jvm::is_part(*frame.module)) return jvm::is_allocator_wrapper(frame);
  const std::string_view function = function_of(frame);
  // A stream's buffer is made by whichever caller happens to come first.
  if (os::is_libc(frame.module->soname)) return function != "_IO_file_doallocate";
  return os::starts_with_any(frame.module->soname, {"libstdc++.so", "libc++.so", "libc++abi.so"}) ||
         os::starts_with_any(function, {"_Znwm", "_Znam"});
}

track::CategoryId category_for(FrameRecord& site, std::optional<track::CategoryId> preferred) {
  if (const std::optional<track::CategoryId> chosen = match_user_rules(site)) return *chosen;
  return preferred ? *preferred : category_of_code(site);
}

}  // namespace memstat::classify
