! A vector subscript of size zero moves nothing, although the compiler's call looks like one for a triplet.
! gfortran: 11-14
program empty_vector
  use checks
  implicit none
  integer :: line(5)[*], grid(3, 3)[*], some(2) = [1, 3]
  integer, allocatable :: none(:)

  call begin()
  allocate (none(0))
  line = 1
  grid = 1
  sync all
  line(none)[right] = 0
  line(none)[right] = line(none)[left]
  grid(none, 2)[right] = 0
  grid(some, none)[right] = 0
  sync all
  call check(all(line == 1) .and. all(grid == 1), 'nothing has changed')
  call finish()
end program
