#include "preload/launch/sentinel.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "preload/launch/child.h"
#include "preload/launch/local_agent.h"

namespace perfwrap::launch {

Sentinel::Sentinel(Group group) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = File(ends[0]);
  const File theirs(ends[1]);
  pid_ = start({installed_path("signal-sentinel")}, {}, [&] {
           sigset_t all;
           sigfillset(&all);
           sigprocmask(SIG_SETMASK, &all, nullptr);
           if (group == kInOwnGroup) setpgid(0, 0);
           socket_ = File();
           release_files(theirs.fd());
           dup2(STDOUT_FILENO, STDIN_FILENO);
         }).pid;
}

Sentinel::~Sentinel() {
  // If it has died and was reaped as an orphan would be, the pid may be another's.
  if (pid_ <= 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Sentinel::ask() {
  constexpr int kPatienceMs = 1000;  // only one that was stopped takes long
  pollfd ready{socket_.fd(), POLLIN, 0};
  Answer answer{};
  if (pid_ <= 0 || send(socket_.fd(), "?", 1, MSG_NOSIGNAL | MSG_DONTWAIT) != 1) return;
  for (int wait_ms = kPatienceMs; TEMP_FAILURE_RETRY(poll(&ready, 1, wait_ms)) > 0; wait_ms = 0) {
    if (recv(socket_.fd(), answer.data(), sizeof(answer), 0) != sizeof(answer)) return;
    seen_.insert(seen_.end(), answer.begin(), std::ranges::find(answer, Signal{}));
  }
}

bool Sentinel::also_got(Signal signal) {
  if (std::ranges::find(seen_, signal) == seen_.end()) ask();
  const auto found = std::ranges::find(seen_, signal);
  if (found == seen_.end()) return false;
  seen_.erase(found);
  return true;
}

}  // namespace perfwrap::launch
