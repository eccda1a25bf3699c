! images: 2 3 6
! Gets and puts of strided, reversed and one-element-thick sections touch exactly the elements named.
program transfer_strided
  implicit none
  type holder
    integer, allocatable :: g(:,:,:)[:]
  end type
  type(holder) :: h
  integer :: a(-1:6, 0:4, 3)[*]
  integer :: want(-1:6, 0:4, 3), far(-1:6, 0:4, 3), plane(4,3), line(9), slab(8,3)
  integer :: me, next, prev, i

  me = this_image()
  next = modulo(me, num_images()) + 1
  prev = modulo(me - 2, num_images()) + 1
  allocate (h%g(-1:6, 0:4, 3)[*])
  a = pattern(me)
  h%g(:,:,:) = pattern(me)
  far = pattern(next)
  sync all

  plane = a(6:0:-2, 0:4:2, 2)[next]
  if (any(plane /= far(6:0:-2, 0:4:2, 2))) error stop 'get with a negative stride'
  line = -1
  line(9:1:-2) = a(3, :, 3)[next]
  if (any(line(9:1:-2) /= far(3, :, 3))) error stop 'get into a reversed section'
  if (any(line(2:8:2) /= -1)) error stop 'get wrote between the strides'
  slab = h%g(:, 2, 3:1:-1)[next]
  if (any(slab /= far(:, 2, 3:1:-1))) error stop 'get with a scalar middle subscript'
  sync all

  plane = reshape([(-me*100 - i, i = 1, 12)], [4, 3])
  a(5:-1:-2, 1, 3:1:-1)[next] = plane
  a(0, 4:0:-2, :)[next] = -me
  h%g(2, 1:4, :)[next] = plane(4:1:-1, :)
  sync all

  plane = reshape([(-prev*100 - i, i = 1, 12)], [4, 3])
  want = pattern(me)
  want(5:-1:-2, 1, 3:1:-1) = plane
  want(0, 4:0:-2, :) = -prev
  if (any(a /= want)) error stop 'strided put'
  want = pattern(me)
  want(2, 1:4, :) = plane(4:1:-1, :)
  if (any(h%g /= want)) error stop 'put with a scalar first subscript'
  sync all
  if (me == 1) print '(a)', 'ok'
contains
  function pattern(image) result(p)
    integer, intent(in) :: image
    integer :: p(8, 5, 3), k
    p = reshape([(image*1000 + k, k = 1, 120)], [8, 5, 3])
  end function
end program
