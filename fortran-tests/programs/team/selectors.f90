! NEW_INDEX=, GET_TEAM, STAT= on team statements, and TEAM= and TEAM_NUMBER= in image selectors.
! gfortran: 16+
! images: 2 3 6
program selectors
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  type(team_type) :: reversed, halves, top
  integer :: owner[*], box[*], last
  ! gfortran 16 takes FORM TEAM to leave this variable unchanged.
  integer, volatile :: status

  call begin()
  owner = me
  status = -1
  form team (7, reversed, new_index=n + 1 - me, stat=status)
  call check(status == 0, 'STAT= of FORM TEAM')
  change team (reversed, stat=status)
    call check(this_image() == n + 1 - me .and. owner[1] == n, 'NEW_INDEX=')
    top = get_team(initial_team)
    call check(this_image(top) == me .and. team_number(get_team(parent_team)) == -1, 'GET_TEAM')
    call check(owner[1, team=top] == 1, 'get with TEAM=')
    box[right, team=top] = me
    sync team (top)
    call check(box == left, 'put with TEAM=')
    last = me
    call co_broadcast(last, 1)
    call check(last == n, 'a collective follows NEW_INDEX=')
  end team (stat=status)
  form team (merge(1, 2, me == 1), halves)
  change team (halves)
    call check(owner[1, team_number=2] == 2, 'get with TEAM_NUMBER=')
  end team
  last = right
  form team (1, halves, new_index=last)
  call check(this_image(halves) == right, 'a variable as NEW_INDEX=')
  form team (1, halves, new_index=1, stat=status)
  call check(status > 0, 'a repeated NEW_INDEX= is an error')
  call finish()
end program
