// Writes a made-up recording: see made_up_job.h and made_up_crowd.h.
#include <cctype>
#include <cstdio>
#include <cstdlib>

#include "tests/bench/made_up_crowd.h"
#include "tests/bench/made_up_job.h"

int main(int argc, char** argv) {
  const auto number = [&](int at) { return at < argc ? atoll(argv[at]) : 0; };
  if ((argc == 6 || argc == 7) && isdigit(argv[2][0]) != 0) {
    perfwrap::MadeUpJob{atoi(argv[2]), atoi(argv[3]), number(4), number(5), number(6)}.write(
        argv[1]);
    return 0;
  }
  if ((argc == 4 || argc == 5) &&
      perfwrap::MadeUpCrowd{argv[2], number(3), number(4)}.write(argv[1]))
    return 0;
  fputs(
      "usage: make_run RUN NODES RANKS_ON_NODE SECONDS CALLS [MAX_SIZE_BYTES]\n"
      "       make_run RUN KIND TURNS [MAX_SIZE_BYTES]\n",
      stderr);
  return 2;
}
