// A wrapper that lets any process trace the command that it then becomes.
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char** argv) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  return argc < 2 || execvp(argv[1], argv + 1) != 0;
}
