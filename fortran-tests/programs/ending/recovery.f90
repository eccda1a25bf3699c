! After a failure the others inherit its lock, form a team without it, and carry on there.
! images: 3 4 11
program recovery
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  type(lock_type) :: latch[*]
  type(event_type) :: bell[*]
  integer :: owner[*], status, x

  call begin()
  owner = me
  if (me == 2) lock (latch[1])
  sync all
  if (me == 2) fail image
  x = 1
  call co_sum(x, stat=status)
  call check(status == stat_failed_image, 'CO_SUM')
  event post (bell[2], stat=status)
  call check(status == stat_failed_image, 'EVENT POST')
  x = owner[2, stat=status]
  call check(status == stat_failed_image, 'get')
  if (me == n) then
    lock (latch[1], stat=status)
    call check(status == 6002, 'LOCK reports that the holder failed')
    unlock (latch[1])
  end if
#if __GNUC__ >= 16
  block
    type(team_type) :: survivors
    form team (1, survivors, stat=status)
    change team (survivors)
      x = me
      call co_sum(x)
      call check(num_images() == n - 1 .and. x == n*(n + 1)/2 - 2, 'a team of the survivors')
    end team
  end block
#endif
  sync all (stat=status)
  if (me == 1) print '(a)', 'ok'
end program
