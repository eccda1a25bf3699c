! A deadlock ends the job, and says where each image waits and for whom.
! images: 4
! flags: -O0
! case: cycle -> 1: deadlock ... image 1: waiting in SYNC IMAGES for image 2 <cycle> ... image 4: waiting in SYNC IMAGES for image 1 <cycle>
! case: event -> 1: deadlock ... images 1, 3-4: waiting in SYNC ALL for image 2 <last> ... image 2: waiting in EVENT WAIT for a post <event>
! case: locks -> 1: deadlock ... image 1: waiting in LOCK for image 2, which holds it, <second> ... image 4: waiting in LOCK for image 1
! case: team -> 1: deadlock ... image 2: waiting in SYNC ALL of team 2 for image 4 <team> ... image 4: waiting in EVENT WAIT
! case: ended -> 1: deadlock ... images 1-2: ended ... images 3-4: waiting in EVENT WAIT for a post <ended>
! case: critical -> 1: deadlock ... waiting in CRITICAL for image ... which holds it, <critical>
! case: change -> 1: deadlock ... images 1-3: waiting in CHANGE TEAM of team 1 for image 4 <change>
! case: failed -> 1: deadlock ... image 1: waiting in EVENT WAIT ... images 2-3: waiting in SYNC ALL for image 1 <failed> ... image 4: failed
program deadlocks
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  type(event_type) :: bell[*]
  type(lock_type) :: latch[*]
  type(team_type) :: parity
  integer :: status

  call begin()
  select case (chosen())
  case ('cycle')
    sync images (right) ! <cycle>
  case ('event')
    if (me == 2) then
      event wait (bell) ! <event>
      print '(a)', 'nobody posts'
    end if
  case ('locks')
    lock (latch)
    sync all
    lock (latch[right]) ! <second>
  case ('team')
    form team (2 - modulo(me, 2), parity)
    change team (parity)
      if (me == 4) event wait (bell)
      sync all ! <team>
    end team
  case ('critical')
    critical ! <critical>
      call wait_for_ever()
    end critical
  case ('change')
    form team (1, parity)
    if (me == 4) event wait (bell)
    change team (parity) ! <change>
    end team
  case ('failed')
    if (me == 4) fail image
    if (me == 1) event wait (bell)
    sync all (stat=status) ! <failed>
  case ('ended')
    if (me <= 2) stop
    event wait (bell, until_count=2) ! <ended>
  end select
  sync all ! <last>

contains

  subroutine wait_for_ever()
    event wait (bell)
  end subroutine

end program
