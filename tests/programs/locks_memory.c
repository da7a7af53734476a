// Locks all its memory, under a limit that it would pass with the shim counted in.
//
//   locks_memory current|future|too_much|syscall
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static long locked_kb(void) {
  char line[256];
  long kb = -1;
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof(line), status) != NULL) sscanf(line, "VmLck: %ld", &kb);
  fclose(status);
  return kb;
}

static int can_map(size_t size) {
  return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

// Bare, this program has about 2.5 MB mapped.
int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const int is_future = strcmp(argv[1], "future") == 0;
  const rlim_t bytes = strcmp(argv[1], "too_much") == 0 ? 1 << 20 : is_future ? 8 << 20 : 4 << 20;
  if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){bytes, bytes}) != 0) return 2;
  const int flags = MCL_CURRENT | (is_future ? MCL_FUTURE : 0);
  if ((strcmp(argv[1], "syscall") == 0 ? syscall(SYS_mlockall, flags) : mlockall(flags)) != 0)
    perror("mlockall");
  printf("%ld MB locked\n", locked_kb() / 1024);
  if (is_future) printf("4 MB more: %d\n", can_map(4 << 20));
  if (is_future) printf("and again: %d\n", can_map(4 << 20));
}
