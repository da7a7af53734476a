// Marks 100 steps, each with a phase that computes and a longer one that sleeps. With an argument
// it also makes marks that make no sense.
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "marks/perfwrap.h"

int main(int argc, char** argv) {
  const struct timespec rest = {0, 12000000};
  for (int step = 0; step < 100; step++) {
    perfwrap_begin("compute");
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 125; clock() < end;) {
    }
    perfwrap_end("compute");
    perfwrap_begin("rest");
    nanosleep(&rest, NULL);
    perfwrap_end("rest");
    perfwrap_step(32);
  }
  if (argc > 1) {
    perfwrap_end("never begun");
    perfwrap_begin(argv[1]);
    perfwrap_begin(NULL);
    perfwrap_work(-1);
    perfwrap_work(NAN);
  }
  puts("done");
}
