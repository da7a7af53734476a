! The same calls through each of the three Fortran bindings, chosen by -DBINDING=1, 2 or 3.
! test_mpi.py knows their counts.
program counts
#if BINDING == 3
  use mpi_f08
#elif BINDING == 2
  use mpi
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
#if BINDING == 3
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: copy
  type(MPI_File) :: file
#else
  integer :: requests(2), copy, file
#endif
  integer :: rank, ranks, error, round, sent(8), got(8)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  sent = 1
  do round = 1, 5
    call MPI_Irecv(got, 8, MPI_INTEGER, mod(rank + ranks - 1, ranks), 0, copy, requests(1), error)
    call MPI_Isend(sent, 3, MPI_INTEGER, mod(rank + 1, ranks), 0, copy, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call MPI_Allreduce(sent, got, 2, MPI_INTEGER, MPI_SUM, copy, error) ! the line that a test looks for
    if (got(1) /= ranks) stop 1
  end do
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, got, 1, MPI_INTEGER, copy, error)
  call MPI_Barrier(copy, error)
  call MPI_File_open(copy, 'named in Fortran', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_write_all(file, sent, 4, MPI_INTEGER, MPI_STATUS_IGNORE, error)
  call MPI_File_close(file, error)
  call MPI_Comm_free(copy, error)
  call MPI_Finalize(error)
end program
