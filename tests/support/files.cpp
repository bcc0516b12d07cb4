#include "tests/support/files.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "tests/support/catch.hpp"

namespace memstat::test {

fs::path build_dir() {
  // A test program is BUILD/tests/KIND/NAME.
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path().parent_path();
}

fs::path source_dir() {
  return build_dir().parent_path();
}

fs::path shim_path() {
  return build_dir() / "shim/libmemstat.so";
}

fs::path memstat_path() {
  return build_dir() / "analyzer/memstat";
}

std::optional<fs::path> shared_sample(const fs::path& relative) {
  fs::path path = source_dir().parent_path() / "shared/samples" / relative;
  if (fs::exists(path)) return path;
  skip("no sample " + relative.string() + " beside the checkout");
  return std::nullopt;
}

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void write_file(const fs::path& path, std::string_view text) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << text).flush()) throw std::runtime_error("cannot write " + path.string());
}

TempDir::TempDir() {
  std::string pattern = fs::temp_directory_path() / "memstat-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace memstat::test
