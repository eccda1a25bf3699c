! Nothing is reported while one image, or one thread of an image that waits, can still act.
! images: 3
! flags: -fopenmp
program no_deadlock
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  type(event_type), save :: bell[*]

  call begin()
  if (me == 2) call compute(1.2)
  sync all
  if (me == 1) then
    !$omp parallel sections num_threads(2)
    event wait (bell)
    !$omp section
    call sleep(2)
#ifndef FORGET
    event post (bell)
#endif
    !$omp end parallel sections
  end if
  call finish()
end program
