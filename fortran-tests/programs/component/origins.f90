! Other images reach a component however it got its memory, and no way of replacing it leaks.
! also: CAF_HEAP=private
! also: CAF_HEAP=private CAF_PRIVATE_ACCESS=owner
module shapes
  implicit none
  type :: inner
    integer, allocatable :: c(:)
  end type
  type :: box
    integer :: tag = 0
    integer, allocatable :: c(:)
    integer, allocatable :: s
    integer, pointer :: p(:) => null()
    type(inner) :: part
  contains
    procedure :: fill
  end type
contains
  subroutine fill(self, values)
    class(box), intent(inout) :: self
    integer, intent(in) :: values(:)
    self%c = values
  end subroutine
  subroutine replace(c, values)
    integer, allocatable, intent(out) :: c(:)
    integer, intent(in) :: values(:)
    allocate (c(size(values)), source=values)
  end subroutine
  subroutine drop(c)
    integer, allocatable, intent(inout) :: c(:)
    deallocate (c)
  end subroutine
end module

program origins
  use checks
  use shapes
  implicit none
  type(box) :: q[*]
  integer :: round, before

  call begin()
  do round = 1, 20
    if (round == 4) before = heap_kib()
    call every_origin()
  end do
  call check_no_growth(before)
  call finish()

contains

  function of(image)
    integer, intent(in) :: image
    integer :: of(100000 + image)
    of = 100*image + round
  end function

  subroutine expect(what)
    character(*), intent(in) :: what
    integer :: ends(2)
    sync all
    ends = q[right]%c(1:100000 + right:99999 + right)
    call check(all(ends == 100*right + round) .and. q[right]%c(7) == ends(1), what)
    sync all
    q[right]%c(2:3) = -me
    sync all
    call check(all(q%c(2:3) == -left) .and. q%c(4) == 100*me + round, 'put after '//what)
  end subroutine

  subroutine through_coarray_dummy(d)
    type(box), intent(inout) :: d[*]
    allocate (d%c(size(of(me))))
    d%c(:) = of(me)
  end subroutine

  subroutine every_origin()
    integer, allocatable :: l(:)
    integer, pointer :: lp(:)

    allocate (q%c(size(of(me))))
    q%c(:) = of(me)
    call expect('ALLOCATE')
    deallocate (q%c)
    call through_coarray_dummy(q)
    call expect('ALLOCATE through a coarray dummy')
    deallocate (q%c)
    l = of(me)
    q%c = l
    call expect('assignment')
    q%c = l(9:)
    q%c = l
    call expect('assignment of a new shape')
    call move_alloc(l, q%c)
    call expect('MOVE_ALLOC')
    deallocate (q%c)
    call q%fill(of(me))
    call expect('a type-bound procedure')
    l = of(me + 1)
    q%c = l
    call q%fill(of(me + 9))
    call q%fill(of(me))
    call expect('reallocation through a dummy')
    deallocate (q%c)
    allocate (q%c(120000), source=0)
    call replace(q%c, of(me))
    call expect('INTENT(OUT)')
    deallocate (q%c)
    allocate (q%c(120000), source=0)
    call drop(q%c)
    allocate (q%c(120000), source=0)
    call move_alloc(q%c, l)
    deallocate (l)
    associate (w => q)
      allocate (w%c(size(of(me))))
      w%c(:) = of(me)
    end associate
    call expect('ASSOCIATE')
    deallocate (q%c)

    allocate (q%p(120000), source=me)
    q%s = 3*me
    l = of(me)
    q%part%c = l
    sync all
    call check(q[right]%p(120000) == right .and. q[right]%s == 3*right, 'pointer and scalar components')
    call check(q[right]%part%c(9) == 100*right + round, 'a component of a component')
    sync all
    lp => q%p
    deallocate (lp)
    allocate (lp(120000), source=-me)
    q%p => lp
    sync all
    call check(q[right]%p(1) == -right, 'a pointer to memory from elsewhere')
    sync all
    deallocate (q%p, q%s, q%part%c)
  end subroutine

end program
