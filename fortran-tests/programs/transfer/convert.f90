! images: 2 3 6
! flags: -Wno-conversion -Wno-integer-division
! Coindexed assignment converts type and kind as ordinary assignment does, also in strided sections.
program transfer_convert
  use iso_fortran_env, only: int8, int16, int64, real32, real64
  implicit none
  integer(int16) :: short(6)[*]
  real(real64) :: wide(6)[*]
  complex(real32) :: z(6)[*]
  logical(1) :: flags(6)[*]
  integer(int64) :: long(6)
  integer(int8) :: tiny_ints(3)
  real(real32) :: narrow(6)
  complex(real64) :: zz(3)
  logical(8) :: big_flags(6)
  integer :: me, next, prev, i

  me = this_image()
  next = modulo(me, num_images()) + 1
  prev = modulo(me - 2, num_images()) + 1
  short = [(int(-me*10 - i, int16), i = 1, 6)]
  wide = [(-me - i - 0.75_real64, i = 1, 6)]
  z = [(cmplx(me + i, -i, real32), i = 1, 6)]
  flags = [(mod(me + i, 2) == 0, i = 1, 6)]
  sync all

  long = short(:)[next]
  if (any(long /= [(-next*10 - i, i = 1, 6)])) error stop 'widening loses the sign'
  long = wide(6:1:-1)[next]
  if (any(long /= [(-next - i, i = 6, 1, -1)])) error stop 'real to integer must truncate toward zero'
  narrow = z(:)[next]
  if (any(narrow /= [(real(next + i), i = 1, 6)])) error stop 'complex to real'
  zz = z(2:6:2)[next]
  if (any(zz /= [(cmplx(next + i, -i, real64), i = 2, 6, 2)])) error stop 'complex kinds'
  big_flags = flags(:)[next]
  if (any(big_flags .neqv. [(mod(next + i, 2) == 0, i = 1, 6)])) error stop 'logical kinds'
  sync all

  tiny_ints = int([-me, 0, 127], int8)
  narrow = [(me + 0.5*i, i = 1, 6)]
  wide(5:1:-2)[next] = tiny_ints
  wide(2:6:2)[next] = me
  z(:)[next] = narrow
  short(:)[next] = narrow
  sync all

  if (any(wide /= [127, prev, 0, prev, -prev, prev])) error stop 'integer to real put'
  if (any(z /= [(cmplx(prev + 0.5*i, 0, real32), i = 1, 6)])) error stop 'real to complex put'
  if (any(short /= [(prev + i/2, i = 1, 6)])) error stop 'real to integer put'
  sync all
  if (me == 1) print '(a)', 'ok'
end program
