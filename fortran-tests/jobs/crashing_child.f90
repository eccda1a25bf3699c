! A forked child crashes, which is none of the job's business. Then an image does.
program crashing_child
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
  integer, pointer, volatile :: nowhere => null()
  integer :: status

  if (this_image() == 1) then
    if (fork() == 0) nowhere = 1
    if (wait(status) < 0) error stop 'no child'
  end if
  sync all
  if (this_image() == 2) call abort()
  sync all
end program
