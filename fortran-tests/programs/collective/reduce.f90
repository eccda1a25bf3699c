! CO_REDUCE with every way of passing arguments. Operations that do not commute show the order.
! images: 1 3 6 11
module operations
  implicit none
  type :: matrix
    integer(8) :: m(2, 2)
  end type
contains
  pure integer function first(a, b)
    integer, intent(in) :: a, b
    first = a + 0*b
  end function
  pure real(8) function last(a, b)
    real(8), value :: a, b
    last = b + 0*a
  end function
  pure complex function add(a, b)
    complex, intent(in) :: a, b
    add = a + b
  end function
  pure real(16) function add_wide(a, b)
    real(16), intent(in) :: a, b
    add_wide = a + b
  end function
  pure logical function both(a, b)
    logical, intent(in) :: a, b
    both = a .and. b
  end function
  pure character(4) function ends(a, b)
    character(4), intent(in) :: a, b
    ends = a(1:2)//b(3:4)
  end function
  pure type(matrix) function times(a, b)
    type(matrix), intent(in) :: a, b
    times%m = modulo(matmul(a%m, b%m), 1000003_8)
  end function
  pure type(matrix) function of_image(image)
    integer, intent(in) :: image
    of_image%m = reshape([image, 1, 2, 0], [2, 2])
  end function
end module

program reduce
  use checks
  use operations
  implicit none
  integer :: i, many(20000)
  real(8) :: x(100)
  real(16) :: wide
  complex :: z
  logical :: yes(2)
  character(4) :: word
  type(matrix) :: product, want

  call begin()
  many = me
  call co_reduce(many(1:20000:2), first)
  call check(all(many(1::2) == 1) .and. all(many(2::2) == me), 'integers by reference, in a section')
  x = me
  call co_reduce(x, last, result_image=1)
  call check(me /= 1 .or. all(nint(x) == n), 'reals by value')
  wide = me
  call co_reduce(wide, add_wide)
  call check(nint(wide) == n*(n + 1)/2, 'a scalar whose loads must be aligned')
  z = cmplx(1, me)
  call co_reduce(z, add)
  call check(abs(z - cmplx(n, n*(n + 1)/2)) < 0.1, 'complex')
  yes = [.true., me /= n]
  call co_reduce(yes, both)
  call check(yes(1) .and. .not. yes(2), 'logical')
  word = repeat(achar(64 + me), 4)
  call co_reduce(word, ends)
  call check(word == 'AA'//repeat(achar(64 + n), 2), 'character')
  product = of_image(me)
  call co_reduce(product, times)
  want = of_image(1)
  do i = 2, n
    want = times(want, of_image(i))
  end do
  call check(all(product%m == want%m), 'a derived type, in the order of the images')
  call finish()
end program
