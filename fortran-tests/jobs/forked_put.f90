! What a forked child stores in another image's memory stays in the child.
program forked_put
  use, intrinsic :: iso_c_binding
  implicit none
  interface
    integer(c_int) function fork() bind(c)
      import
    end function
    integer(c_int) function wait(status) bind(c)
      import
      integer(c_int) :: status
    end function
  end interface
  integer :: x[*], status

  x = 1
  sync all
  if (fork() == 0) then
    x[modulo(this_image(), num_images()) + 1] = -1
    call exit(7)
  end if
  if (wait(status) < 0 .or. status /= 7*256) error stop 'the child did not finish'
  sync all
  if (x /= 1) error stop 'a child has written here'
  if (this_image() == 1) print '(a)', 'ok'
end program
