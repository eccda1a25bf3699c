! images: 2 3 6
! Vector subscripts of several integer kinds, alone and mixed with triplets, gather and scatter remotely.
program transfer_vector_subscript
  use iso_fortran_env, only: int16, int64
  implicit none
  integer :: v(0:11)[*], m(5, -2:3)[*]
  integer :: far_v(0:11), far_m(5, -2:3), got(4), tile(3, 2)
  integer :: picks(4), rows(3)
  integer(int16) :: spots(4)
  integer(int64) :: cols(2)
  real :: as_real(4)
  integer :: me, next, prev, i

  me = this_image()
  next = modulo(me, num_images()) + 1
  prev = modulo(me - 2, num_images()) + 1
  v = [(100*me + i, i = 0, 11)]
  m = reshape([(1000*me + i, i = 1, 30)], [5, 6])
  far_v = v + 100*(next - me)
  far_m = m + 1000*(next - me)
  picks = [11, 0, 7, 7]
  spots = int([9, 2, 10, 4], int16)
  rows = [5, 1, 3]
  cols = [3, -2]
  sync all

  got = v(picks)[next]
  if (any(got /= far_v(picks))) error stop 'gather with a repeated index'
  as_real = v(spots)[next]
  if (any(as_real /= real(far_v(spots)))) error stop 'gather with conversion'
  tile = m(rows, cols)[next]
  if (any(tile /= far_m(rows, cols))) error stop 'gather with two vectors'
  tile = m(1:5:2, cols)[next]
  if (any(tile /= far_m(1:5:2, cols))) error stop 'gather with a triplet and a vector'
  sync all

  got = -me*[1, 2, 3, 4]
  tile = reshape(-me*[1, 2, 3, 4, 5, 6], [3, 2])
  v(spots)[next] = got
  m(rows, 0:2:2)[next] = tile
  sync all

  far_v = [(100*me + i, i = 0, 11)]
  far_v(spots) = -prev*[1, 2, 3, 4]
  if (any(v /= far_v)) error stop 'scatter'
  far_m = reshape([(1000*me + i, i = 1, 30)], [5, 6])
  far_m(rows, 0:2:2) = reshape(-prev*[1, 2, 3, 4, 5, 6], [3, 2])
  if (any(m /= far_m)) error stop 'scatter with a vector and a triplet'
  sync all
  if (me == 1) print '(a)', 'ok'
end program
