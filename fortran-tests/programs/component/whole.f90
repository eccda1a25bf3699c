! Components that arrive with a whole value: constructors, function results, SOURCE= and CO_BROADCAST.
! also: CAF_HEAP=private
module makers
  implicit none
  type :: box
    integer, allocatable :: c(:)
    real(8), allocatable :: m(:,:)
  end type
contains
  function made(value)
    integer, intent(in) :: value
    type(box) :: made
    allocate (made%c(100000), source=value)
  end function
end module

program whole
  use checks
  use makers
  implicit none
  type(box) :: q[*], local
  integer :: round, before

  call begin()
  do round = 1, 40
    if (round == 4) before = heap_kib()
    q = box([me, round])
    call expect(2, round, 'a constructor')
    q = made(me*round)
    call expect(100000, right*round, 'a function result')
#if __GNUC__ >= 15
    local = made(-me)
    q = local
    call expect(100000, -right, 'assignment of a variable')
    block
      type(box), allocatable :: fresh[:]
      allocate (fresh[*], source=local)
      call check(fresh[right]%c(100000) == -right, 'SOURCE=')
      deallocate (fresh)
    end block
#endif
  end do
  call check_no_growth(before)

  local = made(me)
  allocate (local%m(3, 700), source=1d0*me)
  call co_broadcast(local, n)
  call check(all(local%c == n) .and. all(nint(local%m) == n), 'CO_BROADCAST')
  call finish()

contains

  subroutine expect(position, value, what)
    integer, intent(in) :: position, value
    character(*), intent(in) :: what
    sync all
    call check(q[right]%c(position) == value, what)
    sync all
  end subroutine

end program
