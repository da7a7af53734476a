// A simulator that talks through scanf and printf, and never flushes. For each line with a number
// of milliseconds it sleeps that long, and answers with more arguments than fit into registers.
#include <stdio.h>
#include <time.h>

static void step(long milliseconds) {
  const struct timespec pause = {0, milliseconds * 1000000};
  nanosleep(&pause, NULL);
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  long pause = 0;
  int n[7];
  double x = 0;
  // NOLINTNEXTLINE(cert-err34-c)
  for (int line = 0; scanf("%ld %lf %d %d %d %d %d %d %d", &pause, &x, &n[0], &n[1], &n[2], &n[3],
                           &n[4], &n[5], &n[6]) == 9;
       ++line) {
    step(pause);
    printf("%d %d %d %d %d %d %d, ", n[0], n[1], n[2], n[3], n[4], n[5], n[6]);
    fprintf(stdout, "%g %g %g %g %g %g %g %g %g %Lg%s", x, 2 * x, 3 * x, 4 * x, 5 * x, 6 * x, 7 * x,
            8 * x, 9 * x, (long double)10 * x, line % 3 == 0 ? "\n" : "");
    if (line % 3 == 1) puts("");
    if (line % 3 == 2) putchar('\n');
  }
  return 0;
}
