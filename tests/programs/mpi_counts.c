// Calls every family of MPI functions with known sizes, on an even number of ranks up to 8.
// Compiled as C and as C++. With an argument it leaves out windows and files.
#include "tally.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define WAIT(request) CALL(0, Wait, request, IGNORE)
// A collective, and then its non-blocking twin.
#define BOTH(bytes, name, twin, ...) \
  (CALL(bytes, name, __VA_ARGS__), CALL(bytes, twin, __VA_ARGS__, &request), WAIT(&request))

static int out[256], in[256], more[256];
static int left, right;
static MPI_Request request;

// Receives ask for more than is sent, so only the status can give their size.
static void blocking_messages(void) {
  static char buffer[4096];
  void* detached = NULL;
  int length = 0;
  MPI_Status status;
  MPI_Buffer_attach(buffer, sizeof(buffer));
  CALL(12, Bsend, out, 3, MPI_INT, right, 1, WORLD);
  CALL(0, Probe, left, 1, WORLD, IGNORE);
  CALL(12, Recv, in, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
  check(status.MPI_SOURCE == left && status.MPI_TAG == 1, "the status reaches the caller");
  CALL(0, Buffer_detach, &detached, &length);
  for (int turn = 0; turn < 2; turn++) {
    if (rank % 2 == turn) {
      CALL(40, Send, out, 5, MPI_DOUBLE, right, 77, WORLD);  // the line that a test looks for
      CALL(7, Ssend, out, 7, MPI_CHAR, right, 3, WORLD);
    } else {
      CALL(40, Recv, in, 50, MPI_DOUBLE, MPI_ANY_SOURCE, 77, WORLD, IGNORE);
      MPI_Message message;
      CALL(0, Mprobe, left, 3, WORLD, &message, IGNORE);
      CALL(7, Mrecv, in, 50, MPI_CHAR, &message, IGNORE);
    }
  }
  CALL(8, Sendrecv, out, 2, MPI_INT, right, 4, in, 9, MPI_INT, left, 4, WORLD, IGNORE);
  CALL(24, Sendrecv_replace, in, 6, MPI_INT, right, 5, left, 5, WORLD, IGNORE);
  CALL(0, Send, out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  CALL(0, Recv, in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE);
}

static void post_pair(MPI_Request pair[2], int count) {
  CALL(4L * count, Irecv, in, 200, MPI_INT, left, 6, WORLD, &pair[0]);
  CALL(4L * count, Isend, out, count, MPI_INT, right, 6, WORLD, &pair[1]);
}

static void every_completion(void) {
  MPI_Request pair[2];
  MPI_Status statuses[2];
  int done = 0;
  int index = 0;
  int indices[2];
  post_pair(pair, 1);
  CALL(0, Waitall, 2, pair, statuses);
  post_pair(pair, 2);
  CALL(0, Waitall, 2, pair, MPI_STATUSES_IGNORE);
  post_pair(pair, 4);
  while (!done) CALL(0, Testall, 2, pair, &done, MPI_STATUSES_IGNORE);
  post_pair(pair, 8);
  while (index != MPI_UNDEFINED) CALL(0, Waitany, 2, pair, &index, IGNORE);
  post_pair(pair, 16);
  for (done = 0; !done || index != MPI_UNDEFINED;) CALL(0, Testany, 2, pair, &index, &done, IGNORE);
  post_pair(pair, 32);
  while (done != MPI_UNDEFINED) CALL(0, Waitsome, 2, pair, &done, indices, MPI_STATUSES_IGNORE);
  post_pair(pair, 64);
  for (done = 0; done != MPI_UNDEFINED;) CALL(0, Testsome, 2, pair, &done, indices, statuses);
  post_pair(pair, 128);
  for (done = 0; !done;) CALL(0, Test, &pair[0], &done, IGNORE);
  WAIT(&pair[1]);

  CALL(12, Issend, out, 3, MPI_INT, right, 7, WORLD, &pair[1]);
  for (done = 0; !done;) CALL(0, Iprobe, left, 7, WORLD, &done, IGNORE);
  MPI_Message message;
  for (done = 0; !done;) CALL(0, Improbe, left, 7, WORLD, &done, &message, IGNORE);
  CALL(12, Imrecv, in, 9, MPI_INT, &message, &pair[0]);
  CALL(0, Waitall, 2, pair, MPI_STATUSES_IGNORE);

  CALL(0, Irecv, in, 9, MPI_INT, left, 99, WORLD, &request);
  CALL(0, Cancel, &request);
  WAIT(&request);
}

static void persistent_messages(void) {
  MPI_Request pair[2];
  CALL(0, Recv_init, in, 50, MPI_INT, left, 8, WORLD, &pair[0]);
  CALL(0, Send_init, out, 5, MPI_INT, right, 8, WORLD, &pair[1]);
  for (int i = 0; i < 3; i++) {
    CALL(40, Startall, 2, pair);
    CALL(0, Waitall, 2, pair, MPI_STATUSES_IGNORE);
  }
  for (int i = 0; i < 2; i++) CALL(20, Start, &pair[i]);
  for (int i = 0; i < 4; i++) WAIT(&pair[i % 2]);  // the last two find them inactive
  for (int i = 0; i < 2; i++) CALL(0, Request_free, &pair[i]);
}

// A freed type's handle comes back with another size.
static void reused_types(void) {
  for (int length = 1; length <= 3; length++) {
    MPI_Datatype type;
    MPI_Type_vector(length, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    CALL(8L * length, Bcast, in, 2, type, 0, WORLD);
    MPI_Type_free(&type);
  }
}

// Arguments that are not significant on a rank are null there, and must not be looked at.
static void collectives(void) {
  int counts[8];
  int same[8];
  int places[8];
  MPI_Datatype types[8];
  long all = 0;
  for (int i = 0; i < size; i++) {
    counts[i] = i + 1;
    same[i] = rank + 1;
    places[i] = 16 * i;
    types[i] = MPI_SHORT;
    all += i + 1;
  }
  const long own = rank + 1;
  const int root = rank == 1;
  MPI_Datatype at_root = root ? MPI_INT : MPI_DATATYPE_NULL;
  MPI_Datatype elsewhere = root ? MPI_DATATYPE_NULL : MPI_INT;
  void* given = root ? MPI_IN_PLACE : out;
  BOTH(0, Barrier, Ibarrier, WORLD);
  BOTH(12, Bcast, Ibcast, in, 3, MPI_INT, 1, WORLD);
  BOTH(16, Reduce, Ireduce, given, in, 4, MPI_INT, MPI_SUM, 1, WORLD);
  BOTH(20, Allreduce, Iallreduce, MPI_IN_PLACE, in, 5, MPI_INT, MPI_SUM, WORLD);
  BOTH(24, Scan, Iscan, out, in, 6, MPI_INT, MPI_SUM, WORLD);
  BOTH(28, Exscan, Iexscan, out, in, 7, MPI_INT, MPI_SUM, WORLD);
  BOTH(4 * all, Reduce_scatter, Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
  BOTH(8L * size, Reduce_scatter_block, Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
  BOTH(12, Gather, Igather, given, 3, elsewhere, in, 3, at_root, 1, WORLD);
  BOTH(4 * own, Gatherv, Igatherv, given, rank + 1, elsewhere, in, root ? counts : NULL,
       root ? places : NULL, at_root, 1, WORLD);
  BOTH(8, Allgather, Iallgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
  BOTH(4 * own, Allgatherv, Iallgatherv, out, rank + 1, MPI_INT, in, counts, places, MPI_INT,
       WORLD);
  BOTH(root ? 12L * size : 12, Scatter, Iscatter, out, 3, at_root, root ? MPI_IN_PLACE : in, 3,
       elsewhere, 1, WORLD);
  BOTH(4 * (root ? all : own), Scatterv, Iscatterv, out, root ? counts : NULL, root ? places : NULL,
       at_root, in, rank + 1, MPI_INT, 1, WORLD);
  BOTH(8L * size, Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
  CALL(12L * size, Alltoall, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 3, MPI_INT, WORLD);
  BOTH(4 * all, Alltoallv, Ialltoallv, out, counts, places, MPI_INT, in, same, places, MPI_INT,
       WORLD);
  BOTH(2 * all, Alltoallw, Ialltoallw, out, counts, places, types, in, same, places, types, WORLD);
}

static void neighbours(void) {
  const int periodic = 1;
  const int counts[2] = {3, 3};
  const int places[2] = {0, 16};
  const MPI_Aint offsets[2] = {0, 64};
  const MPI_Datatype types[2] = {MPI_SHORT, MPI_SHORT};
  MPI_Comm ring;
  CALL(0, Cart_create, WORLD, 1, &size, &periodic, 0, &ring);
  BOTH(8, Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, ring);
  BOTH(12, Neighbor_allgatherv, Ineighbor_allgatherv, out, 3, MPI_INT, in, counts, places, MPI_INT,
       ring);
  BOTH(16, Neighbor_alltoall, Ineighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, ring);
  BOTH(24, Neighbor_alltoallv, Ineighbor_alltoallv, out, counts, places, MPI_INT, in, counts,
       places, MPI_INT, ring);
  BOTH(12, Neighbor_alltoallw, Ineighbor_alltoallw, out, counts, offsets, types, in, counts,
       offsets, types, ring);
  CALL(0, Comm_free, &ring);
  CALL(0, Dist_graph_create_adjacent, WORLD, 1, &left, counts, 1, &right, counts, MPI_INFO_NULL, 0,
       &ring);
  CALL(20, Neighbor_alltoall, out, 5, MPI_INT, in, 5, MPI_INT, ring);
  CALL(0, Comm_free, &ring);
}

static void communicators(void) {
  MPI_Comm half;
  MPI_Comm both;
  CALL(0, Comm_dup, WORLD, &both);
  CALL(4L * size, Alltoall, out, 1, MPI_INT, in, 1, MPI_INT, both);
  CALL(0, Comm_free, &both);
  CALL(0, Comm_split, WORLD, rank % 2, rank, &half);  // may get the freed handle, with another size
  CALL(4L * (size / 2), Alltoall, out, 1, MPI_INT, in, 1, MPI_INT, half);
  CALL(0, Intercomm_create, half, 0, WORLD, 1 - rank % 2, 9, &both);
  const int root = rank % 2 == 1 ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
  CALL(root == MPI_PROC_NULL ? 0 : 8, Bcast, in, 2, MPI_INT, root, both);
  CALL(0, Comm_free, &both);
  CALL(0, Comm_free, &half);
  CALL(0, Comm_split, WORLD, MPI_UNDEFINED, 0, &half);
}

static void windows(void) {
  MPI_Win window;
  int* memory = NULL;
  CALL(0, Win_allocate, 1024, 4, MPI_INFO_NULL, WORLD, &memory, &window);
  CALL(0, Win_fence, 0, window);
  CALL(12, Put, out, 3, MPI_INT, right, 0, 3, MPI_INT, window);
  CALL(16, Get, in, 4, MPI_INT, right, 10, 4, MPI_INT, window);
  CALL(20, Accumulate, out, 5, MPI_INT, right, 20, 5, MPI_INT, MPI_SUM, window);
  CALL(0, Win_fence, MPI_MODE_NOSUCCEED, window);
  CALL(0, Win_lock, MPI_LOCK_SHARED, right, 0, window);
  CALL(4, Fetch_and_op, out, in, MPI_INT, right, 30, MPI_SUM, window);
  CALL(8, Get_accumulate, out, 2, MPI_INT, more, 2, MPI_INT, right, 40, 2, MPI_INT, MPI_SUM,
       window);
  CALL(24, Get_accumulate, NULL, 0, MPI_INT, &in[8], 6, MPI_INT, right, 50, 6, MPI_INT, MPI_NO_OP,
       window);
  CALL(28, Rput, out, 7, MPI_INT, right, 60, 7, MPI_INT, window, &request);
  WAIT(&request);
  CALL(0, Win_flush, right, window);
  CALL(0, Win_unlock, right, window);
  CALL(0, Win_free, &window);
}

// MPI-IO makes MPI calls of its own, which are not the program's.
static void files(void) {
  MPI_File file;
  const MPI_Offset own = 100L * rank;
  CALL(0, File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
       MPI_INFO_NULL, &file);
  CALL(0, File_set_view, file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
  CALL(100, File_write_at_all, file, own, out, 25, MPI_INT, IGNORE);
  CALL(8, File_iwrite_at, file, own, out, 2, MPI_INT, &request);
  WAIT(&request);
  CALL(0, File_seek, file, own, MPI_SEEK_SET);
  CALL(12, File_write, file, out, 3, MPI_INT, IGNORE);
  CALL(0, File_sync, file);
  CALL(0, Barrier, WORLD);
  CALL(16, File_read_all, file, in, 4, MPI_INT, IGNORE);
  CALL(20, File_iread_at, file, own, in, 5, MPI_INT, &request);
  WAIT(&request);
  CALL(10, File_read_at, file, 100L * size - 10, in, 50, MPI_BYTE, IGNORE);  // meets the end
  CALL(0, File_close, &file);
}

int main(int argc, char** argv) {
  CALL(0, Init, &argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  blocking_messages();
  every_completion();
  persistent_messages();
  reused_types();
  collectives();
  neighbours();
  communicators();
  if (argc == 1) {
    windows();
    files();
  }
  // Far faster than the timeline keeps, and right up to the end.
  for (int i = 0; i < 300000; i++) CALL(0, Send, out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  finish();
}
