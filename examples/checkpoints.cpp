// Simulates, and flushes a checkpoint to disk every so many steps. It writes in the current folder.
//
//   checkpoints EVERY [STEPS]
//
// Slow:  checkpoints 1
// Fixed: checkpoints 1000
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

int main(int argc, char** argv) {
  const long every = argc > 1 ? strtol(argv[1], nullptr, 10) : 0;
  const long steps = argc > 2 ? strtol(argv[2], nullptr, 10) : 6000;
  const int file = every > 0 ? open("checkpoint.bin", O_WRONLY | O_CREAT | O_EXCL, 0600) : -1;
  if (file < 0) {
    fputs("usage: checkpoints EVERY [STEPS], in a folder without a checkpoint.bin\n", stderr);
    return 2;
  }
  std::vector<double> heat(4096);
  heat[0] = 1;
  const auto size = static_cast<ssize_t>(heat.size() * sizeof(double));
  for (long step = 1; step <= steps; ++step) {
    for (int sweep = 0; sweep < 10; ++sweep) {
      for (size_t i = 1; i + 1 < heat.size(); ++i) heat[i] = 1e-3 + (heat[i - 1] + heat[i + 1]) / 2;
    }
    if (step % every == 0 && (write(file, heat.data(), size) != size || fsync(file) != 0)) return 1;
  }
  printf("heat %.3f\n", heat[1]);
  return unlink("checkpoint.bin");
}
