// Preloaded, it appends a line to $STATES as each program starts and as it ends: its name, the
// signals that it blocks, ignores and catches, and its open descriptors.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor, destructor)) static void write_state(void) {
  char line[4096];
  const int errno_before = errno;
  int size = snprintf(line, 256, "%.200s signals ", program_invocation_short_name);
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (int signal = 1; signal < NSIG; signal++) {
    struct sigaction action = {0};
    sigaction(signal, NULL, &action);
    const int use = action.sa_handler == SIG_DFL ? 0 : action.sa_handler == SIG_IGN ? 1 : 2;
    line[size++] = (sigismember(&blocked, signal) == 1 ? "BIC" : "-ic")[use];
  }
  size += sprintf(line + size, " descriptors");
  for (int fd = 0; fd < 512; fd++) {
    if (fcntl(fd, F_GETFD) >= 0) size += sprintf(line + size, " %d", fd);
  }
  line[size++] = '\n';
  const char* path = getenv("STATES");
  const int file = path != NULL ? open(path, O_WRONLY | O_APPEND) : -1;
  if (file >= 0 && write(file, line, size) == size) close(file);
  errno = errno_before;
}
