#pragma once

#include <string>
#include <string_view>

#include "shim/os/files.hpp"

namespace memstat::dump {

// A file that appears under its name whole, or not at all. Each step throws std::runtime_error, with the path
// and the cause.
class StagedFile {
 public:
  explicit StagedFile(std::string path);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  void write(std::string_view text);
  // Writes what is still buffered, and closes the file.
  void finish();
  // Finishes the file and gives it its name.
  void publish();

 private:
  void flush();
  void check(long result) const;

  std::string path_;
  std::string staging_path_;
  std::string buffer_;
  os::Descriptor file_;
  bool published_ = false;
};

}  // namespace memstat::dump
