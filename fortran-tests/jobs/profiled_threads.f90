! Threads that run the same quick statements, whose calls the profiler must all count, and for the right images.
program profiled_threads
  implicit none
  integer, parameter :: rounds = 150000
  integer :: a(8)[*], thread

  a = this_image()
  sync all
  !$omp parallel do num_threads(4)
  do thread = 1, 4
    if (this_image() == 1) call exchange(a, thread)
  end do
  sync all

contains

  subroutine exchange(a, thread)
    integer :: a(8)[*]
    integer, intent(in) :: thread
    integer :: i, first, second
    do i = 1, rounds
      first = a(1)[2 + modulo(i, 3)]
      second = a(2)[2]
      a(4 + thread)[2] = first + second
      a(4 + thread)[2] = first - second
    end do
  end subroutine

end program
