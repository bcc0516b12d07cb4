#include "tests/support/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <thread>

#include "tests/support/catch.hpp"

namespace memstat::test {
namespace {

[[noreturn]] void become(Command& command, int input, const TempDir& scratch) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(input, STDIN_FILENO);
  dup2(open((scratch / "out").c_str(), O_WRONLY | O_APPEND), STDOUT_FILENO);
  dup2(open((scratch / "err").c_str(), O_WRONLY | O_APPEND), STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  for (const auto& [name, value] : command.environment) {
    setenv(name.c_str(), value.c_str(), 1);
  }
  std::vector<char*> arguments;
  arguments.reserve(command.arguments.size() + 1);
  for (std::string& argument : command.arguments) {
    arguments.push_back(argument.data());
  }
  arguments.push_back(nullptr);
  if (chdir(command.directory.c_str()) == 0) execvp(arguments[0], arguments.data());
  perror(arguments[0]);
  _exit(127);
}

}  // namespace

Process::Process(Command command) : command_(std::move(command)) {
  if (command_.directory.empty()) {
    command_.directory = scratch_ / "work";
    fs::create_directory(command_.directory);
  }
  write_file(scratch_ / "out", "");
  write_file(scratch_ / "err", "");
  // A socket, since it can be written without SIGPIPE after the child has gone.
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    throw std::runtime_error("no socket pair");
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ == 0) become(command_, ends[0], scratch_);
  close(ends[0]);
  input_ = ends[1];
}

Process::~Process() {
  close(input_);
  if (!running()) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::send(std::string_view text) const {
  ::send(input_, text.data(), text.size(), MSG_NOSIGNAL);
}

void Process::signal(int number) const {
  if (!status_) kill(pid_, number);
}

bool Process::running() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

void Process::await(std::string_view what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + command_.timeout;
  for (;;) {
    const bool was_running = running();
    if (condition()) return;
    if (!was_running || std::chrono::steady_clock::now() > deadline) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  const std::string ending = status_ ? " ended with status " + std::to_string(*status_) : " timed out";
  throw std::runtime_error(command_.arguments[0] + ending + " before " + std::string(what) + "\nstdout:\n" +
                           out() + "\nstderr:\n" + err());
}

std::string Process::await_line(std::string_view prefix) {
  std::string rest;
  await("the line " + std::string(prefix), [&] {
    const std::string text = out();
    for (std::size_t end = 0; (end = text.find('\n', lines_read_bytes_)) != std::string::npos;) {
      const std::string line = text.substr(lines_read_bytes_, end - lines_read_bytes_);
      lines_read_bytes_ = end + 1;
      if (!line.starts_with(prefix)) continue;
      rest = line.substr(prefix.size());
      return true;
    }
    return false;
  });
  return rest;
}

Outcome Process::finish() {
  shutdown(input_, SHUT_WR);
  await("its end", [&] { return !running(); });
  return {*status_, out(), err()};
}

Outcome run(Command command, std::string_view input) {
  Process process(std::move(command));
  process.send(input);
  return process.finish();
}

Outcome run_memstat(Arguments arguments, std::string_view input) {
  arguments.insert(arguments.begin(), memstat_path());
  return run({.arguments = std::move(arguments)}, input);
}

std::optional<fs::path> find_program(const std::string& name) {
  const Outcome found = run({.arguments = {"sh", "-c", "command -v \"$0\"", name}});
  if (found.status == 0) return found.out.substr(0, found.out.find('\n'));
  skip_unless_ci(name + " is not installed");
  return std::nullopt;
}

}  // namespace memstat::test
