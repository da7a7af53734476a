// Jumps out of MPI from an error handler, then makes 3 barriers, and 2 more in a destructor.
#include <mpi.h>
#include <setjmp.h>
#include <stddef.h>

static jmp_buf escape;

static void jump(MPI_Comm* comm, int* error, ...) {  // NOLINT(readability-non-const-parameter)
  (void)comm;
  longjmp(escape, *error);
}

// Deeper in the stack than the call that was abandoned.
__attribute__((noinline)) static void barriers(int count) {
  volatile char depth[4096] = {0};
  for (int i = (unsigned char)depth[0]; i < count; i++) MPI_Barrier(MPI_COMM_SELF);
}

__attribute__((destructor)) static void last(void) {
  barriers(2);
  MPI_Finalize();
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(jump, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  if (setjmp(escape) == 0) MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
  barriers(3);
}
