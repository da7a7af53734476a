// Ranks that wait for each other in one known way. Rank 1 has extra work unless the way says other.
//
//   mpi_patterns WAY
#include <math.h>
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { kSteps = 100, kLarge = 1 << 17 };
static volatile double sink;
static double large[kLarge], one, other;
static int rank, size;
static const char* way;

static inline __attribute__((always_inline)) void compute(long steps) {
  double x = 1;
  for (long i = 0; i < steps; i++) x = sqrt(x + (double)i);
  sink = x;
}
APART static void refine_mesh(void) {
  compute(600000);
}
APART static void advect(void) {
  compute(800000);
}
APART static void sweep(void) {
  compute(700000);
}
APART static void overlap(void) {
  compute(5000);
}

static int is(const char* name) {
  return strcmp(way, name) == 0;
}

APART static void exchange(void) {
  MPI_Request request;
  int found = 0;
  if (is("barrier") || is("rotating")) MPI_Barrier(MPI_COMM_WORLD);
  if (is("allreduce")) MPI_Allreduce(&one, &other, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (is("bcast")) MPI_Bcast(&one, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD);
  if (is("reduce")) MPI_Reduce(&one, &other, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (is("send") && rank == 0) MPI_Send(large, kLarge, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  if (is("send") && rank == 1)
    MPI_Recv(large, kLarge, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (!is("recv") && !is("iprobe") && !is("naps") && !is("overlap")) return;
  if (rank == 1) {
    MPI_Send(&one, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  } else if (is("overlap")) {
    MPI_Irecv(&one, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &request);
    for (; !found; overlap()) MPI_Test(&request, &found, MPI_STATUS_IGNORE);
  } else if (is("naps")) {
    MPI_Irecv(&one, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &request);
    while (MPI_Test(&request, &found, MPI_STATUS_IGNORE), !found) usleep(200);
  } else {
    while (is("iprobe") && !found) MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Recv(&one, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

APART static void pass_along(void) {
  if (rank > 0) MPI_Recv(&one, 1, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  sweep();
  if (rank + 1 < size) MPI_Send(&one, 1, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
}

APART static void evaluate(int step) {
  compute(1600000 + 12000L * step);
}

APART static void hand_out(int step) {
  if (rank == 0) MPI_Send(&one, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  MPI_Recv(&one, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 0) return;
  evaluate(step);
  MPI_Send(&one, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

APART static void sum_cells(void) {
  for (int cell = 0; cell < 30000; cell++)
    MPI_Allreduce(&one, &other, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

APART static void update_window(MPI_Win window, int step) {
  if (is("locks")) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  if (is("locks") || rank == step % 2) sweep();
  is("locks") ? MPI_Win_unlock(0, window) : MPI_Win_fence(0, window);
  overlap();
}

static void use_window(void) {
  double* own = NULL;
  MPI_Win window;
  MPI_Win_allocate_shared(sizeof(*own), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
  for (int step = 0; step < 2 * kSteps; step++) update_window(window, step);
  MPI_Win_free(&window);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  way = argv[1];
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (is("locks") || is("fences")) {
    use_window();
    return MPI_Finalize();
  }
  for (int step = 0; step < kSteps; step++) {
    if (is("chain")) {
      pass_along();
    } else if (is("idle-master")) {
      hand_out(step);
    } else if (is("one-works")) {
      if (rank == 1) evaluate(step);
      MPI_Barrier(MPI_COMM_WORLD);
    } else if (is("in-loop")) {
      overlap();
      sum_cells();
    } else {
      if (rank == (is("rotating") ? step % 2 : 1)) refine_mesh();
      advect();
      exchange();
    }
  }
  return MPI_Finalize();
}
