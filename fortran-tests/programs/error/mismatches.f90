! Images that disagree are named with both sides' values, and the line. So are bad accesses, and a crash.
! images: 2
! flags: -O0
! case: sizes -> 1: ALLOCATE of 40 bytes ... <sizes>
! case: sizes -> 1: ALLOCATE of 80 bytes
! case: kinds -> 1: this image is in CO_M ... but image ... is in CO_M
! case: lengths -> 1: CO_SUM of 8 bytes of integer(4) ... <lengths>
! case: types -> 1: CO_SUM of 4 bytes of real(4)
! case: roots -> 1: with image 2 as its root ... <roots>
! case: end-team -> 1: in END TEAM
! case: status -> 0: refused
! case: overflow -> 139: the stack is full ... <overflow>
! case: component -> 1: image 1: coindexed get: ... not allocated ... on image 2 ... <component>
! case: index -> 1: image index 3 is out of range ... <index>
! case: bounds -> 1: out of bounds ... <bounds>
! case: crash -> 139: Segmentation fault ... <crash>
program mismatches
  use checks
  use, intrinsic :: iso_fortran_env, only: team_type
  implicit none
  type :: box
    integer, allocatable :: v(:)
  end type
  type(box) :: q[*]
  integer, allocatable :: a(:)[:]
  integer, pointer, volatile :: nowhere => null()
  integer :: k(2)[*], i
  real :: x
  type(team_type) :: all

  call begin()
  k = me
  x = 1
  select case (chosen())
  case ('sizes')
    allocate (a(10*me)[*]) ! <sizes>
  case ('kinds')
    if (me == 1) call co_min(k)
    if (me == 2) call co_max(k)
  case ('lengths')
    call co_sum(k(1:me)) ! <lengths>
  case ('types')
    if (me == 1) call co_sum(k(1))
    if (me == 2) call co_sum(x)
  case ('roots')
    call co_broadcast(k, me) ! <roots>
  case ('end-team')
    form team (1, all)
    change team (all)
      if (me == 1) sync all
    end team
  case ('status')
    allocate (a(10*me)[*], stat=i)
    if (i /= 0 .and. .not. allocated(a)) print '(a)', 'refused'
    stop
  case ('overflow')
    call descend(1)
  case ('component')
    if (me == 1) i = q[2]%v(1) ! <component>
  case ('index')
    i = k(1)[n + 1] ! <index>
  case ('bounds')
    i = k(n + 5)[right] ! <bounds>
  case ('crash')
    nowhere = 1 ! <crash>
  end select
  sync all

contains

  recursive subroutine descend(depth)
    integer, intent(in) :: depth
    if (depth > 0) call descend(depth + 1) ! <overflow>
  end subroutine

end program
