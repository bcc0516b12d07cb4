// A JVM to be entered: whether it can be, and its files and user as it sees them.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <utility>

#include "analyzer/live/proc_folder.hpp"

namespace memstat {

// The process is there and can be read, but not entered. The message gives the cause and the remedy.
struct Refusal : InputError {
  using InputError::InputError;
};

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }
  // A path to what is open, which is short and crosses mount namespaces.
  std::filesystem::path path() const { return "/proc/self/fd/" + std::to_string(number_); }
  // The start of a file in this folder. Empty for a link, or anything else that is no plain file.
  std::string read(const std::string& name, std::size_t most_bytes) const;

 private:
  int number_;
};

class Target {
 public:
  // Waits for a JVM that is just starting. Throws Refusal for one that `library` cannot enter.
  Target(const ProcFolder& process, const std::filesystem::path& library);

  const ProcFolder& process() const { return process_; }
  const MappedFiles& files() const { return files_; }
  // Its pid in its own namespace.
  const std::string& own_pid() const { return own_pid_; }
  // Whether SIGQUIT would reach HotSpot's handler. Any other may end the process.
  bool takes_sigquit() const;

  // For its name only, by a path in the target's file system.
  Descriptor locate(const std::filesystem::path& path) const;

  [[noreturn]] void refuse(std::string_view cause) const;

  // While it lives, this process is the target's user: HotSpot trusts no other, and root must not be led
  // astray by links in a folder that others can write.
  class AsUser {
   public:
    explicit AsUser(const Target& target);
    ~AsUser();
    AsUser(const AsUser&) = delete;
    AsUser& operator=(const AsUser&) = delete;
    explicit operator bool() const { return is_user_; }

   private:
    uid_t own_user_ = geteuid();
    gid_t own_group_ = getegid();
    bool is_user_ = false;
  };

 private:
  void await_start();
  void check_platform(const std::filesystem::path& library) const;
  bool has_option(std::string_view option) const;
  bool allows_attach() const;

  const ProcFolder& process_;
  Descriptor root_;
  MappedFiles files_;
  std::string own_pid_;
  uid_t user_;
  gid_t group_;
};

}  // namespace memstat
