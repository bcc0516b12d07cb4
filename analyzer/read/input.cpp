#include "analyzer/read/input.hpp"

#include <fmt/format.h>
#include <iconv.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "analyzer/error.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const {
    if (file != stdin) std::fclose(file);
  }
};

// Windows PowerShell's `>` writes it.
bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

std::string from_utf16(std::string bytes, const std::string& name) {
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t from_left = bytes.size();
  std::size_t to_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  bool converted = converter != reinterpret_cast<iconv_t>(-1);
  if (converted) {
    converted = iconv(converter, &from, &from_left, &to, &to_left) != static_cast<std::size_t>(-1);
    iconv_close(converter);
  }
  if (!converted) throw InputError(name + ": cannot be read as UTF-16; save it as UTF-8");
  text.resize(text.size() - to_left);
  return text;
}

void refuse_binary(std::string_view start, const std::string& name) {
  if (start.starts_with("\x1f\x8b")) {
    throw InputError(name + ": the file is compressed; pipe it through zcat and give - as the file");
  }
  // A log can hold a stray zero byte, but not among its first few.
  if (!is_utf16(start) && start.substr(0, 64).find('\0') != std::string_view::npos) {
    throw InputError(name + ": the file is binary, not text");
  }
}

}  // namespace

std::string input_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

std::string read_input(const std::string& path, Bytes limit_bytes) {
  const std::string name = input_name(path);
  const auto system_error = [&] { return InputError(fmt::format("{}: {}", name, std::strerror(errno))); };
  const auto check_size = [&](Bytes size) {
    if (size <= limit_bytes) return;
    throw InputError(fmt::format("{}: larger than the limit of {}", name, format_size(limit_bytes)));
  };

  std::unique_ptr<std::FILE, CloseFile> file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"));
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0) throw system_error();
  check_size(status.st_size);

  std::string text;
  text.reserve(status.st_size);
  std::array<char, 65536> piece{};
  while (std::size_t size = std::fread(piece.data(), 1, piece.size(), file.get())) {
    if (text.empty()) refuse_binary({piece.data(), size}, name);
    check_size(static_cast<Bytes>(text.size() + size));
    text.append(piece.data(), size);
  }
  if (std::ferror(file.get()) != 0) throw system_error();

  if (is_utf16(text)) return from_utf16(std::move(text), name);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

}  // namespace memstat
