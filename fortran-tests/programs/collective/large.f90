! images: 1 3 6 9
! Reductions at the sizes where their method changes, for all images and for each one alone.
program large_reductions
  use checks
  implicit none
  integer, parameter :: lengths(*) = [129, 8193, 16387, 40001, 65537]
  integer, allocatable :: own(:), data(:)
  integer :: i, k, taker

  call begin()
  do k = 1, size(lengths)
    own = [(i + 7*me, i=1, lengths(k))]
    data = own
    call co_sum(data)
    call check(all(data == n*(own - 7*me) + 7*n*(n + 1)/2), 'sum for all')
    do taker = 1, n
      data = own
      call co_sum(data, result_image=taker)
      if (me == taker) call check(all(data == n*(own - 7*me) + 7*n*(n + 1)/2), 'sum for one')
      if (me /= taker) call check(all(data == own), 'the others keep their data')
    end do
    data = me
    call co_reduce(data, join)
    call check(all(data == sum([(i*10**(n - i), i=1, n)])), 'the order of the images')
  end do
  call finish()

contains

  ! Writes the digits of `b` after those of `a`.
  pure integer function join(a, b)
    integer, intent(in) :: a, b
    integer :: scale
    scale = 10
    do while (scale <= b)
      scale = 10*scale
    end do
    join = a*scale + b
  end function

end program
