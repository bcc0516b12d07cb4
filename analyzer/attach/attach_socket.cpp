#include "analyzer/attach/attach_socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include "analyzer/live/interruption.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

using namespace std::chrono_literals;

// As long as jcmd waits.
constexpr std::chrono::milliseconds kLongestOpening = 10s;

// While this file is there, HotSpot takes SIGQUIT as a request for its socket.
class TriggerFile {
 public:
  TriggerFile(const Target& target, const Descriptor& folder)
      : target_(target), path_(folder.path() / (".attach_pid" + target.own_pid())) {
    const Target::AsUser user(target);
    if (Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600)))
      return;
    target.refuse(
        fmt::format("its /tmp, where a JVM keeps its attach socket, cannot be written ({}); mount a "
                    "tmpfs or an emptyDir there",
                    std::strerror(errno)));
  }
  ~TriggerFile() {
    const Target::AsUser user(target_);
    unlink(path_.c_str());
  }
  TriggerFile(const TriggerFile&) = delete;
  TriggerFile& operator=(const TriggerFile&) = delete;

 private:
  const Target& target_;
  std::filesystem::path path_;
};

}  // namespace

AttachSocket::AttachSocket(const Target& target, std::chrono::milliseconds timeout)
    : target_(target),
      timeout_(timeout),
      folder_(target.locate("/tmp")),
      socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      progress_(fmt::format("waiting for the JVM of process {}", target.process().pid())) {
  if (!folder_)
    target.refuse("it has no /tmp, where a JVM keeps its attach socket; mount a tmpfs or an emptyDir there");
  if (!try_to_connect()) ask_for_socket();
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket_.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      peer.pid != target.process().pid()) {
    target.refuse(
        fmt::format("/tmp/.java_pid{} belongs to another process; give each container a /tmp of its own",
                    target.own_pid()));
  }
}

bool AttachSocket::try_to_connect() const {
  sockaddr_un address{.sun_family = AF_UNIX};
  (folder_.path() / (".java_pid" + target_.own_pid()))
      .native()
      .copy(address.sun_path, sizeof address.sun_path - 1);
  for (;; std::this_thread::sleep_for(20ms)) {
    {
      const Target::AsUser user(target_);
      if (connect(socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
        return true;
      if (errno != EAGAIN) return false;
    }
    check_progress(timeout_, "its attach socket took no connection in {}; other tools are keeping it busy");
  }
}

void AttachSocket::ask_for_socket() const {
  const TriggerFile trigger(target_, folder_);
  if (!target_.takes_sigquit()) {
    target_.refuse(
        "it has no attach socket, and the signal that asks for one could end it, as with -Xrs or before a "
        "JVM is made; start it "
        "with `memstat run`");
  }
  target_.process().check_alive();
  // Only once: a JVM that will not open the socket prints its threads each time.
  if (kill(target_.process().pid(), SIGQUIT) != 0) {
    target_.refuse(fmt::format("cannot signal it ({}); run as its user, or as root with CAP_KILL",
                               std::strerror(errno)));
  }
  while (!try_to_connect()) {
    check_progress(
        std::min(timeout_, kLongestOpening),
        "it opened no attach socket in {}: attach is disabled, the JVM is stuck, or the socket was deleted "
        "from /tmp; restart it with `memstat run`");
    std::this_thread::sleep_for(10ms);
  }
}

void AttachSocket::check_progress(std::chrono::milliseconds limit, std::string_view what_is_late) const {
  throw_if_interrupted();
  target_.process().check_alive();
  progress_.update();
  if (std::chrono::steady_clock::now() - start_ < limit) return;
  target_.refuse(
      fmt::format(fmt::runtime(what_is_late), format_duration(std::chrono::nanoseconds(limit).count())));
}

std::string AttachSocket::load_agent(const std::string& library, const std::string& option) const {
  // The protocol's version, the command, and its three arguments. "true": the JVM does not complete the name.
  const std::string request = fmt::format("1{0}load{0}{1}{0}true{0}{2}{0}", '\0', library, option);
  if (send(socket_.number(), request.data(), request.size(), MSG_NOSIGNAL) < 0) return "";
  std::string reply;
  for (;;) {
    check_progress(
        timeout_,
        "no answer in {}, though it may yet finish what it has begun; try again with a longer --timeout");
    constexpr int kPollMs = 100;
    pollfd readable{.fd = socket_.number(), .events = POLLIN};
    if (poll(&readable, 1, kPollMs) <= 0) continue;
    std::array<char, 1024> piece{};
    const ssize_t count = recv(socket_.number(), piece.data(), piece.size(), 0);
    if (count <= 0) return reply;
    reply.append(piece.data(), static_cast<std::size_t>(count));
  }
}

}  // namespace memstat
