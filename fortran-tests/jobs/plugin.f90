! A library that uses coarrays, for `host.c` to load.
subroutine plugin() bind(c)
  use checks
  implicit none
  type :: box
    integer, allocatable :: v(:)
  end type
  type(box), save :: held[*]
  call begin()
  held%v = [me, -me]
  sync all
  call check(held[right]%v(2) == -right, 'get')
  call finish()
end subroutine
