! Optimised code does not see END TEAM release a local variable's coarray, and releases it again.
! gfortran: 13+
! flags: -O2
program left_to_end_team
  use checks
  use, intrinsic :: iso_fortran_env, only: team_type
  implicit none
  type(team_type) :: parity
  integer :: round

  call begin()
  form team (1 + modulo(me, 2), parity)
  do round = 1, 4
    call work()
  end do
  call finish()

contains

  subroutine work()
    type :: holder
      integer, allocatable :: number(:)[:]
    end type
    type(holder) :: local
    change team (parity)
      allocate (local%number(3)[*])
      local%number = round
      call check(local%number(2) == round, 'the coarray')
    end team
  end subroutine

end program
