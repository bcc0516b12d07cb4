// A temporary folder in the target's file system, which only its user can enter.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analyzer/attach/target.hpp"

namespace memstat {

// Paths that it gives are the target's. All throw Refusal.
class SharedFolder {
 public:
  // Code cannot be loaded from every mount, so it takes one that allows that, if there is any.
  explicit SharedFolder(const Target& target);
  ~SharedFolder();
  SharedFolder(const SharedFolder&) = delete;
  SharedFolder& operator=(const SharedFolder&) = delete;

  std::string write(const std::string& name, const std::string& content);
  std::string read(const std::string& name) const;
  // One of our files: itself where the target can read it, or else a copy.
  std::string share(const std::filesystem::path& file);

 private:
  std::filesystem::path create(const std::filesystem::path& parent) const;

  const Target& target_;
  std::filesystem::path path_;
  Descriptor folder_;
  std::vector<std::string> names_;
};

}  // namespace memstat
