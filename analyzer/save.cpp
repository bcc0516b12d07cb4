#include "analyzer/save.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "analyzer/error.hpp"
#include "report/json_writer.hpp"

namespace memstat {

void save_text(const std::string& path, std::string_view text) {
  const std::string staged = fmt::format("{}.{}.tmp", path, getpid());
  std::ofstream file(staged, std::ios::binary);
  file << text;
  file.close();
  if (file && std::rename(staged.c_str(), path.c_str()) == 0) return;
  const std::string cause = std::strerror(errno);
  std::remove(staged.c_str());
  throw InputError(fmt::format("{}: {}", path, cause));
}

void save_dump(const std::string& path, const Snapshot& dump) {
  std::string json;
  write_json(dump, [&](std::string_view piece) { json += piece; });
  save_text(path, json);
}

}  // namespace memstat
