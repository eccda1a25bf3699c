! Strings of deferred length in a component. gfortran passes the length of an array's, but not of a scalar's.
! gfortran: 11-14
! case: array -> 0: ok
! case: scalar -> 1: deferred-length scalar component
program deferred
  use checks
  implicit none
  type :: notes
    character(:), allocatable :: title, lines(:)
  end type
  type(notes) :: q[*]
  character(20) :: one, two(2)

  call begin()
  allocate (character(me + 2) :: q%title, q%lines(3))
  q%lines(:) = repeat('a', me + 2)
  sync all
  if (chosen() == 'scalar') one = q[right]%title
  one = q[right]%lines(2)
  call check(one == repeat('a', right + 2), 'an element')
  two = q[right]%lines(1:3:2)
  call check(all(two == repeat('a', right + 2)), 'a section')
  sync all
  q[right]%lines(2) = 'bb'
  sync all
  call check(q%lines(2) == 'bb' .and. q%lines(3) == repeat('a', me + 2), 'a put')
  call finish()
end program
