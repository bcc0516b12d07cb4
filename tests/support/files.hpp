#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace memstat::test {

namespace fs = std::filesystem;

fs::path source_dir();
fs::path build_dir();
fs::path shim_path();
fs::path memstat_path();
// A file under the samples folder beside the checkout. Where it is absent, reports a skip.
std::optional<fs::path> shared_sample(const fs::path& relative);

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view text);

// A new folder, removed with all that it holds.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

}  // namespace memstat::test
