! Images print their process numbers and wait, each in its own way, for image 1 to read a line.
program waiting
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  type(event_type) :: bell[*]
  type(lock_type) :: latch[*]
  integer :: status

  call begin()
  if (me == 1) lock (latch)
  sync all
  call print_pid()
  if (me == 1) then
    read (*, *, iostat=status)
    unlock (latch)
    if (n > 1) event post (bell[2], stat=status)
  else if (me == 2) then
    event wait (bell)
  else if (me == 3) then
    lock (latch[1])
    unlock (latch[1])
  end if
  sync all (stat=status)
  if (me == 1) print '(a, *(1x, i0))', 'failed:', failed_images()
  sync all (stat=status)
end program
