// Starts a child in each way that there is, and prints how it ended.
#define _GNU_SOURCE
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void report(const char* way, pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  dprintf(STDOUT_FILENO, "%s: %d\n", way, status);
}

int main(void) {
  char* command[] = {"/bin/sh", "-c", "echo child; exit 5", NULL};
  pid_t child = fork();
  if (child == 0) _exit(3);
  report("fork", child);
  // NOLINTBEGIN(clang-analyzer-*): vfork is what is tested
  child = vfork();
  if (child == 0) _exit(4);
  report("vfork", child);
  child = vfork();
  if (child == 0) execv(command[0], command);
  // NOLINTEND(clang-analyzer-*)
  report("vfork and exec", child);
  posix_spawn(&child, command[0], NULL, NULL, command, environ);
  report("posix_spawn", child);
  dprintf(STDOUT_FILENO, "no other child: %d\n", waitpid(-1, NULL, __WALL));
  closefrom(3);
  execv(command[0], command);
}
