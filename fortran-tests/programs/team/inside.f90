! Image numbers, synchronization, events and collectives count within the current team.
! images: 1 3 6 21
program inside
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  type(team_type) :: parity
  type(event_type) :: bell[*]
  integer, allocatable :: scratch(:)[:]
  integer :: owner[*], mates, total, large(5000), round

  call begin()
  owner = me
  mates = (n + modulo(me, 2))/2
  call check(team_number() == -1, 'number of the initial team')
  do round = 1, 3
    form team (2 - modulo(me, 2), parity)
    sync team (parity)
    change team (parity)
      call check(team_number() == 2 - modulo(me, 2), 'TEAM_NUMBER')
      call check(this_image() == (me + 1)/2 .and. num_images() == mates, 'image numbers')
      call check(owner[mates] == 2*mates - modulo(me, 2), 'cosubscript')
      total = 1
      call co_sum(total)
      call check(total == mates, 'CO_SUM')
      large = me
      call co_broadcast(large, mates)
      call check(all(large == 2*mates - modulo(me, 2)), 'CO_BROADCAST')
      event post (bell[1])
      if (this_image() == 1) event wait (bell, until_count=mates)
      ! The teams do different numbers of these.
      if (team_number() == 1) sync all
      sync images (*)
      allocate (scratch(10*team_number())[*])
      scratch = me
      sync all
      call check(scratch(10)[1] == team_number(), 'a coarray of the team')
    end team
    call check(.not. allocated(scratch), 'END TEAM deallocates')
    call check(this_image() == me .and. num_images() == n, 'image numbers after END TEAM')
  end do
  call finish()
end program
