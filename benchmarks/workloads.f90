! What the halo and stencil benchmarks share with their MPI twins: the mesh, the sweep and the clock.
module workloads
  use, intrinsic :: iso_fortran_env, only: int64, real64
  implicit none

  ! Each image owns this many cells of an unstructured mesh, and needs `ghosts` scattered ones from its neighbours.
  integer, parameter :: cells = 300000, ghosts = 5000
  ! The edge of each image's cube in the stencil.
  integer, parameter :: edge = 48

  abstract interface
    ! Seconds that the slowest image took for that many steps.
    real(real64) function timer(rounds)
      import
      integer, intent(in) :: rounds
    end function
  end interface

contains

  ! The cells that an image needs from its left (1) or right (2) neighbour, in increasing order.
  pure function wanted(side)
    integer, intent(in) :: side
    integer :: wanted(ghosts/2), i
    integer, parameter :: gap = 2*cells/ghosts
    wanted = [((i - 1)*gap + 1 + modulo(i*7919 + 31*side, gap), i=1, ghosts/2)]
  end function

  elemental integer function cell_value(image, cell)
    integer, intent(in) :: image, cell
    cell_value = image*cells + cell
  end function

  ! One Jacobi sweep over a cube with a layer of ghost points.
  subroutine sweep(old, new)
    real(real64), intent(in) :: old(0:edge + 1, 0:edge + 1, 0:edge + 1)
    real(real64), intent(inout) :: new(0:edge + 1, 0:edge + 1, 0:edge + 1)
    integer :: i, j, k
    do k = 1, edge
      do j = 1, edge
        do i = 1, edge
          new(i, j, k) = (old(i - 1, j, k) + old(i + 1, j, k) + old(i, j - 1, k) + old(i, j + 1, k) &
                          + old(i, j, k - 1) + old(i, j, k + 1))*(1/6.0_real64)
        end do
      end do
    end do
  end subroutine

  real(real64) function clock()
    integer(int64) :: ticks, rate
    call system_clock(ticks, rate)
    clock = real(ticks, real64)/real(rate, real64)
  end function

  ! Prints "NAME nanoseconds", the median of five batches of at least 20 ms.
  subroutine report(name, timed, prints)
    character(*), intent(in) :: name
    procedure(timer) :: timed
    logical, intent(in) :: prints
    real(real64) :: samples(5)
    integer :: rounds, i
    rounds = 1
    samples(1) = timed(rounds)
    do while (timed(rounds) < 0.02_real64)
      rounds = 2*rounds
    end do
    samples = [(timed(rounds), i=1, 5)]
    samples(minloc(samples, 1)) = huge(samples)
    samples(minloc(samples, 1)) = huge(samples)
    if (prints) print '(a, 1x, f0.1)', trim(name), 1e9_real64*minval(samples)/rounds
  end subroutine

end module
