! Uses MPI and coarrays together. Image i is rank i - 1.
program hybrid
  use checks
  use mpi
  implicit none
  integer :: box[*], rank, ranks, total, error

  call begin()
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call check(rank == me - 1 .and. ranks == n, 'rank and size')
  box[right] = me
  sync memory
  call MPI_Allreduce(me, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  sync memory
  call check(box == left .and. total == n*(n + 1)/2, 'a put ordered by MPI')
  call MPI_Finalize(error)
  call finish()
end program
