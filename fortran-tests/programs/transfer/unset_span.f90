! also: CAF_HEAP=private
! flags: -O0
! gfortran leaves `span` unset in some descriptors, where it then looks like that of a component of an array.
program unset_span
  use checks
  implicit none
  type :: pair
    integer :: x, y
  end type
  type :: holder
    integer :: fixed(12)
    integer, allocatable :: v(:)
  end type
  integer, parameter :: counts(3) = [12, 1000, 100000]
  type(holder) :: box[*]
  integer, allocatable :: remote(:)[:], values(:)
  integer :: i, k

  call begin()
  do k = 1, size(counts)
    values = [(i + 1000*me, i=1, counts(k))]
    allocate (remote(counts(k))[*])
    call litter(8_8)
    call filled_by_library(values)
    call litter(8_8)
    call moved_to_component(values, box)
    call litter(-1_8)
    call broadcast_components(values)
    call true_components(counts(k))
    deallocate (remote)
  end do
  call finish()

contains

  ! Leaves a plausible span on the stack, beside every offset if that is -1.
  subroutine litter(offset)
    integer(8), intent(in) :: offset
    integer(8), volatile :: words(2, 2000)
    words(1, :) = 8
    words(2, :) = offset
  end subroutine

  subroutine filled_by_library(a)
    integer, intent(in) :: a(:)
    integer, allocatable :: b(:)
    b = pack(a, a > 0)
    remote(:)[right] = b
    sync all
    call check(all(remote == a + 1000*(left - me)), 'put from a packed array')
    call co_max(b)
    call check(all(b == a + 1000*(n - me)), 'co_max of a packed array')
  end subroutine

  subroutine moved_to_component(a, q)
    integer, intent(in) :: a(:)
    type(holder) :: q[*]
    integer, allocatable :: b(:)
    integer :: last
    b = cshift(a, 0)
    call move_alloc(b, q%v)
    sync all
    last = q[right]%v(size(a))
    call check(last == size(a) + 1000*right, 'get from a shifted component')
    sync all
  end subroutine

  subroutine broadcast_components(a)
    integer, intent(in) :: a(:)
    type(holder) :: d
    allocate (d%v, source=a)
    d%fixed = a(:12)
    call co_broadcast(d, 1)
    call check(all(d%v == a + 1000*(1 - me)) .and. all(d%fixed == d%v(:12)), 'broadcast of components')
  end subroutine

  subroutine true_components(length)
    integer, intent(in) :: length
    type(pair), allocatable, target :: pairs(:)
    integer, pointer :: p(:)
    character(4) :: words(3)
    allocate (pairs(length), source=pair(me, -me))
    p => pairs(1:length)%x
    call co_max(p)
    call check(all(pairs%x == n .and. pairs%y == -me), 'co_max of first components')
    p => pairs(1:length)%y
    call co_broadcast(p, 1)
    call check(all(pairs%x == n .and. pairs%y == -1), 'broadcast of second components')
    words = repeat(achar(64 + me), 4)
#if __GNUC__ >= 12
    call co_broadcast(words(:)(2:3), 1)
    call check(all(words == achar(64 + me)//'AA'//achar(64 + me)), 'broadcast of substrings')
#endif
  end subroutine

end program
