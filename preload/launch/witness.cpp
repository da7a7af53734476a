#include "preload/launch/witness.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "common/clock.h"
#include "common/file.h"
#include "preload/launch/child.h"

namespace perfwrap::launch {

Witness::Witness() {
  start();
}

Witness::~Witness() {
  stop();
}

// Another program, so that "pkill -f perfwrap" does not pass for a signal to all.
void Witness::start() {
  const pid_t parent = getpid();
  pid_ = launch::start({"/bin/sleep", "2000000000"}, {}, [parent] {
           prctl(PR_SET_PDEATHSIG, SIGKILL);
           if (getppid() != parent) _exit(0);
           let_go_of_files();
         }).pid;
}

void Witness::stop() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Witness::also_got(int signal) {
  // Slurm signals a step's processes one by one.
  constexpr int64_t kPatienceNs = 50 * kMillisecond;
  for (const int64_t end_ns = now_ns() + kPatienceNs; pid_ > 0 && now_ns() < end_ns;) {
    const std::string status = read_file("/proc/" + std::to_string(pid_) + "/status").value_or("");
    const std::string pending(line_value(status, "ShdPnd:").value_or("0"));
    if ((strtoull(pending.c_str(), nullptr, 16) >> (signal - 1) & 1) != 0) {
      stop();
      start();
      return true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return false;
}

}  // namespace perfwrap::launch
