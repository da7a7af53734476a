// make_run RUN NODES RANKS_ON_NODE SECONDS CALLS: see made_up_job.h.
#include <cstdio>
#include <cstdlib>

#include "tests/bench/made_up_job.h"

int main(int argc, char** argv) {
  if (argc != 6) {
    fputs("usage: make_run RUN NODES RANKS_ON_NODE SECONDS CALLS\n", stderr);
    return 2;
  }
  perfwrap::MadeUpJob{atoi(argv[2]), atoi(argv[3]), atoll(argv[4]), atoll(argv[5])}.write(argv[1]);
}
