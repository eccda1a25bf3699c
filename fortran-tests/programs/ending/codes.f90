! The job's status and last words for each way of ending.
! images: 1 3
! case: largest_stop_code -> 7: STOP 7
! case: stop_text -> 0: STOP all done
! case: stop_256 -> 1: STOP 256
! case: error_stop -> 1: ERROR STOP
! case: error_stop_text -> 1: ERROR STOP bad mesh
! case: error_stop_flushes -> 3: written before the error
! case: exit_5 -> 5
! case: exit_0 -> 0: still readable
! case: io_error -> 2: Fortran runtime error
! case: crash -> 134
program codes
  use checks
  implicit none
  integer :: owner[*], status

  call begin()
  owner = me
  sync all
  select case (chosen())
  case ('largest_stop_code')
    if (me == (n + 1)/2) stop 7
    stop 2
  case ('stop_text')
    stop 'all done'
  case ('stop_256')
    stop 256
  case ('error_stop')
    if (me == n) error stop
  case ('error_stop_text')
    if (me == n) error stop 'bad mesh'
  case ('error_stop_flushes')
    if (me == 1) print '(a)', 'written before the error'
    sync all
    if (me == n) error stop 3
    call compute(1000.)
  case ('exit_5')
    if (me == n) call exit(5)
  case ('exit_0')
    if (me > 1) call exit(0)
    sync all (stat=status)
    if (owner[n] == n) print '(a)', 'still readable'
    stop
  case ('io_error')
    if (me == n) open (10, file='/no/such/file', status='old')
  case ('crash')
    if (me == n) call abort()
  end select
  sync all
end program
