! Image 2 crashes. In a job that survives that, the others then meet a runtime error.
program crash_then_error
  implicit none
  integer, pointer, volatile :: nowhere => null()
  integer :: x[*], status

  sync all
  if (this_image() == 2) nowhere = 1
  sync all (stat=status)
  x[num_images() + 1] = status
end program
