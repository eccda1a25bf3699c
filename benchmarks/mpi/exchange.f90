! The twin of `../exchange.f90`, in MPI neighbourhood collectives. Every halo variant is the same packed exchange.
program exchange
  use mpi_f08
  use workloads
  implicit none
  integer, parameter :: half = ghosts/2
  type(MPI_Comm) :: ring
  integer, allocatable :: field(:)
  real(real64), allocatable :: cube(:,:,:,:), outgoing(:,:,:,:), incoming(:,:,:,:)
  integer :: packed(ghosts), from_left(half), from_right(half), me, n, left, right, now, i
  character(32) :: chosen

  call get_command_argument(1, chosen)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, n)
  left = modulo(me - 1, n)
  right = modulo(me + 1, n)
  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, [left, right], [1, 1], 2, [right, left], [1, 1], &
                                      MPI_INFO_NULL, .false., ring)
  from_left = wanted(1)
  from_right = wanted(2)
  allocate (field(cells + ghosts), source=0)
  field(:cells) = cell_value(me, [(i, i=1, cells)])
  allocate (cube(0:edge + 1, 0:edge + 1, 0:edge + 1, 0:1), source=real(me, real64))
  allocate (outgoing(edge, edge, 3, 2), incoming(edge, edge, 3, 2))
  now = 0
  call report(chosen, timed, me == 0)
  call verify()
  call MPI_Finalize()

contains

  real(real64) function timed(rounds) result(seconds)
    integer, intent(in) :: rounds
    integer :: round
    call MPI_Barrier(ring)
    seconds = clock()
    do round = 1, rounds
      now = 1 - now
      if (chosen == 'stencil') then
        call exchange_faces()
        call sweep(cube(:, :, :, now), cube(:, :, :, 1 - now))
      else
        packed(:half) = field(from_left)
        packed(half + 1:) = field(from_right)
        call MPI_Neighbor_alltoall(packed, half, MPI_INTEGER, field(cells + 1:), half, MPI_INTEGER, ring)
      end if
    end do
    seconds = clock() - seconds
    call MPI_Allreduce(MPI_IN_PLACE, seconds, 1, MPI_DOUBLE_PRECISION, MPI_MAX, ring)
  end function

  subroutine exchange_faces()
    integer, parameter :: inner(2) = [edge, 1], outer(2) = [0, edge + 1]
    integer :: side
    do side = 1, 2
      outgoing(:, :, 1, side) = cube(inner(side), 1:edge, 1:edge, now)
      outgoing(:, :, 2, side) = cube(1:edge, inner(side), 1:edge, now)
      outgoing(:, :, 3, side) = cube(1:edge, 1:edge, inner(side), now)
    end do
    call MPI_Neighbor_alltoall(outgoing, 3*edge**2, MPI_DOUBLE_PRECISION, incoming, 3*edge**2, MPI_DOUBLE_PRECISION, ring)
    do side = 1, 2
      cube(outer(side), 1:edge, 1:edge, now) = incoming(:, :, 1, side)
      cube(1:edge, outer(side), 1:edge, now) = incoming(:, :, 2, side)
      cube(1:edge, 1:edge, outer(side), now) = incoming(:, :, 3, side)
    end do
  end subroutine

  subroutine verify()
    integer(int64) :: total
    if (chosen == 'stencil') then
      cube = me
      call exchange_faces()
      if (nint(cube(0, 1, edge, now)) /= left .or. nint(cube(edge, edge, edge + 1, now)) /= right) error stop 'wrong'
    else
      ! With two ranks both edges lead to one neighbour, and libraries differ in which block each carries.
      total = sum(int([cell_value(left, from_left), cell_value(right, from_right)], int64))
      if (sum(int(field(cells + 1:), int64)) /= total) error stop 'wrong'
    end if
  end subroutine

end program
