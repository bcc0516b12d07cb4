// Folders and mounts. These allocate, so they are not for hooks.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace memstat::os {

// Calls `visit` for each entry but "." and "..", until it gives false. False where the folder cannot be read.
bool for_each_entry(const std::string& folder,
                    const std::function<bool(std::string_view name, bool is_folder)>& visit);

// A line of mountinfo.
struct Mount {
  // As "MAJOR:MINOR".
  std::string device;
  // The folder of the file system that is mounted.
  std::string root;
  std::string point;
  std::string type;
  // The file system's own.
  std::string options;
};

// False, with errno set, where the file cannot be read.
bool for_each_mount(const std::string& mountinfo_path, const std::function<void(const Mount&)>& visit);

}  // namespace memstat::os
