// signal-sentinel: idles beside the command with all signals blocked. For each byte on the socket
// that is its standard input, it sends back the signals that it has got since the last time.
// Its name lacks "perfwrap", so that "pkill perfwrap" does not pass for a signal to all.
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "preload/launch/sentinel.h"

int main() {
  using perfwrap::launch::Sentinel;
  sigset_t all;
  sigfillset(&all);
  for (char question = 0; TEMP_FAILURE_RETRY(read(STDIN_FILENO, &question, 1)) == 1;) {
    Sentinel::Answer answer{};
    const timespec no_wait{};
    siginfo_t info{};
    for (Sentinel::Signal& signal : answer) {
      if (sigtimedwait(&all, &info, &no_wait) <= 0) break;
      signal = Sentinel::Signal::of(info);
    }
    send(STDIN_FILENO, answer.data(), sizeof(answer), 0);
  }
}
