! Scalars and arrays of every intrinsic type and kind, and of a derived type, travel unchanged.
! flags: -ffree-line-length-none -Wno-conversion
program types
  use checks
  implicit none
  type :: record
    integer :: id
    real(8) :: x(3)
    character(5) :: name
  end type
  type(record) :: r(4)[*], copy
  logical :: flags(4)[*]
  integer :: initial(3)[*] = [7, 8, 9]
  integer :: grid[2, 0:*]

  call begin()
  call check(all(initial(:)[right] == [7, 8, 9]), 'initial values are there from the start')
#define ROUND_TRIP(T) block; T, save :: one[*], many(5)[*]; T :: got(5); many = me; one = 2*me; sync all; got = many(:)[right]; call check(all(abs(got - right) < 0.1), 'get'); got(1) = one[right]; call check(abs(got(1) - 2*right) < 0.1, 'scalar get'); sync all; got = -me; many(1:5:2)[right] = got(1:3); sync all; call check(all(abs(many - [-left, me, -left, me, -left]) < 0.1), 'put'); end block
  ROUND_TRIP(integer(1))
  ROUND_TRIP(integer(2))
  ROUND_TRIP(integer(4))
  ROUND_TRIP(integer(8))
  ROUND_TRIP(integer(16))
  ROUND_TRIP(real(4))
  ROUND_TRIP(real(8))
  ROUND_TRIP(real(selected_real_kind(18)))
  ROUND_TRIP(real(16))
  call test_complex()

  flags = .false.
  r = record(me, [1, 2, 3]*me, 'image')
  grid = me
  sync all
  flags(2:3)[right] = [.true., .true.]
  copy = r(3)[right]
  call check(copy%id == right .and. nint(copy%x(3)) == 3*right .and. copy%name == 'image', 'whole record')
  call check(nint(r(2)[right]%x(2)) == 2*right, 'element of a component')
  call check(grid[modulo(n - 1, 2) + 1, (n - 1)/2] == n, 'two codimensions')
  sync all
  r(4)[right]%x(2:3) = 0
  sync all
  call check(all(flags .eqv. [.false., .true., .true., .false.]), 'logicals')
  call check(all(nint(r(4)%x) == [me, 0, 0]) .and. r(4)%id == me, 'put to a component')
  call finish()

contains

  subroutine test_complex()
    complex(4), save :: z4(3)[*]
    complex(8), save :: z8(3)[*]
    complex(8) :: got(3)
    z4 = cmplx(me, -me)
    sync all
    got = z4(:)[right]
    z8(:)[right] = got
    sync all
    call check(all(abs(z8 - cmplx(me, -me)) < 0.1), 'complex values')
  end subroutine

end program
