! A component that is not allocated gets its memory from an assignment whose right side is coindexed.
! gfortran: 11-14
! case: absent -> 0: ok
! case: resized -> 1: a component must be deallocated to change size
program assigned
  use checks
  implicit none
  type :: halo
    integer, allocatable :: v(:), w(:), m(:, :)
  end type
  type(halo) :: q[*], local
  integer :: a(5)[*], grid(2, 3)[*], round, i

  call begin()
  allocate (q%v(me), source=me)
  a = me
  grid = me
  sync all
  do round = 1, 2
    local%v = q[right]%v
    call check(size(local%v) == right .and. all(local%v == right), 'from a component')
    local%w = a(:)[right]
    call check(size(local%w) == 5 .and. all(local%w == right), 'from a coarray')
    local%m = grid(:, :)[left]
    call check(all(shape(local%m) == [2, 3]) .and. all(local%m == left), 'a matrix')
    if (chosen() == 'resized') local%w = a(1:1)[right]
    q%w = q[right]%v
    sync all
    i = q[left]%w(me)
    call check(size(q%w) == right .and. i == me, 'a component of a coarray')
    sync all
    deallocate (local%v, local%w, local%m, q%w)
  end do
  call finish()
end program
