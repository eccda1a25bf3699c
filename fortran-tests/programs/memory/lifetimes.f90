! Coarrays that are moved, local to a procedure or a block, empty, or components of a variable.
program lifetimes
  use checks
  implicit none
  type :: field
    integer, allocatable :: v(:)[:]
  end type
  type(field) :: f
  integer, allocatable :: a(:)[:], b(:)[:], empty(:)[:]
  integer :: round

  call begin()
  allocate (a(-3:3)[*], b(100)[*], empty(0)[*])
  a = me
  call move_alloc(a, b)
  call check(.not. allocated(a) .and. lbound(b, 1) == -3, 'MOVE_ALLOC')
  call check(b(-3)[right] == right, 'a moved coarray')
  deallocate (b, empty)
  allocate (f%v(4)[*], source=2*me)
  call check(f%v(4)[left] == 2*left, 'a coarray component')
  deallocate (f%v)
  do round = 1, 20
    call nest(3)
  end do
  call finish()

contains

  recursive subroutine nest(depth)
    integer, intent(in) :: depth
    call with_local(depth)
    if (depth > 0) call nest(depth - 1)
  end subroutine

  subroutine with_local(depth)
    integer, intent(in) :: depth
    integer, allocatable :: local(:)[:]
    allocate (local(depth + 1)[*], source=depth*me)
    call check(local(depth + 1)[right] == depth*right, 'a local coarray')
  end subroutine

end program
