! A million allocations, and 100,000 teams that repeat a few groupings, take no more memory than the first few.
program growth
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  integer :: before

  call begin()
  call churn(2000)
  before = heap_kib()
  call churn(100000)
  call check(heap_kib() - before < 256, 'memory has grown')
  call finish()

contains

  subroutine churn(rounds)
    integer, intent(in) :: rounds
    real, allocatable :: a(:)[:]
    type(team_type) :: team
    integer :: round
    do round = 1, 10*rounds
      allocate (a(1 + modulo(round, 700))[*])
      a(1) = 1
      deallocate (a)
    end do
    do round = 1, rounds
      form team (1 + modulo(me, 1 + modulo(round, 3)), team)
    end do
  end subroutine

end program
