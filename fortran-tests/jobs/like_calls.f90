! Statements that the optimiser would merge, and waits for an image that never runs them.
program like_calls
  implicit none
  real :: a(100)[*]
  integer :: i

  do i = 1, 10
    if (this_image() == 1) then
      call random_number(a)
      sync all ! first branch
    else
      print *, i
      sync all ! second branch
    end if
    call random_number(a)
  end do

  if (this_image() == 1) then
    call sleep(1)
    sync images (*)
  else
    sync images (1) ! workers
  end if

  ! These become jumps, which return to one place.
  if (this_image() == 1) then
    sync images (1)
  else
    sync memory
  end if
end program
