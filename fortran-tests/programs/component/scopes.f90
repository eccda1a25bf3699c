! Components go with their coarray at the end of a procedure or by DEALLOCATE, and strings can grow.
program scopes
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  type :: box
    integer, allocatable :: c(:)
  end type
  type :: holder
    type(box), allocatable :: q(:)[:]
  end type
  type :: text
    integer :: tag
    character(:), allocatable :: words
  end type
  type(text) :: note[*]
  type(team_type) :: everyone
  integer :: round, before

  call begin()
  form team (1, everyone)
  do round = 1, 30
    if (round == 4) before = heap_kib()
    call local_scalar()
    call local_array()
    call local_holder()
    call within_team()
    note%words = repeat('a', 3)
    note%words = repeat(achar(64 + me), 400000)
    call check(note%words(399999:) == repeat(achar(64 + me), 2), 'a string that has grown')
    deallocate (note%words)
  end do
  call check_no_growth(before)
  call finish()

contains

  subroutine local_scalar()
    type(box), allocatable :: q[:]
    allocate (q[*])
    allocate (q%c(100000), source=me)
    sync all
    call check(q[right]%c(100000) == right, 'a local scalar coarray')
    sync all
  end subroutine

  subroutine local_array()
    type(box), allocatable :: q(:)[:]
    allocate (q(2)[*])
    allocate (q(2)%c(100000), source=me)
    sync all
    call check(q(2)[right]%c(100000) == right, 'a local array coarray')
    sync all
    deallocate (q)
  end subroutine

  subroutine local_holder()
    type(holder) :: h, other
    integer, allocatable :: l(:)
#if __GNUC__ < 15
    ! These compilers may keep the bounds of a coarray on the stack in registers, where the runtime cannot see them.
    save :: h, other
#endif
    allocate (h%q(1)[*])
    allocate (h%q(1)%c(100000), source=me)
    sync all
    call check(h%q(1)[right]%c(100000) == right, 'a coarray in a local variable')
    sync all
    l = [h%q(1)%c, -me]
    h%q(1)%c = l
    sync all
    call check(h%q(1)[right]%c(100001) == -right, 'assignment of a new shape to its component')
    allocate (other%q(3)[*])
    if (me == 1) other%q(3)%c = l
    sync all
    call check(other%q(3)[1]%c(100001) == -1, 'assignment that allocates on one image')
    sync all
    call drop(h)
    call move_alloc(other%q, h%q)
    call check(h%q(3)[1]%c(100001) == -1, 'MOVE_ALLOC onto an allocated coarray')
    sync all
#if __GNUC__ < 15
    deallocate (h%q)
#endif
  end subroutine

  subroutine drop(h)
    class(holder), intent(inout) :: h
    deallocate (h%q(1)%c)
  end subroutine

  subroutine within_team()
    type(box), allocatable, save :: q(:)[:]
    change team (everyone)
      allocate (q(2)[*])
      allocate (q(2)%c(100000), source=me)
      sync all
      call check(q(2)[right]%c(100000) == right, 'a coarray of a team')
      deallocate (q)
    end team
  end subroutine

end program
