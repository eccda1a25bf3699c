! CO_SUM, CO_MIN, CO_MAX and CO_BROADCAST of every type and kind, on sizes either side of each change of algorithm.
! images: 1 3 6 11
! flags: -O0 -ffree-line-length-none -Wno-conversion
program intrinsic
  use checks
  implicit none
  integer, parameter :: sizes(*) = [0, 1, 3, 65, 513, 40001]
  integer :: k, i, status

  call begin()
#define RAMP(m) [(modulo(i, 3) + m, i=1, sizes(k))]
#define SAME(x, y) all(abs(x - (y)) < 0.1)
#define SUMS(T) block; T, allocatable :: a(:); a = RAMP(me); call co_sum(a); call check(SAME(a, n*RAMP(0) + n*(n + 1)/2), 'CO_SUM'); a = RAMP(me); call co_sum(a, result_image=n); call check(SAME(a, merge(n*RAMP(0) + n*(n + 1)/2, RAMP(me), me == n)), 'CO_SUM to one image'); a = RAMP(me); call co_broadcast(a, (n + 1)/2); call check(SAME(a, RAMP((n + 1)/2)), 'CO_BROADCAST'); end block
#define ORDERS(T) block; T, allocatable :: a(:); a = -RAMP(me); call co_min(a); call check(SAME(a, -RAMP(n)), 'CO_MIN'); a = -RAMP(me); call co_max(a); call check(SAME(a, -RAMP(1)), 'CO_MAX'); end block; SUMS(T)
  do k = 1, size(sizes)
    ORDERS(integer(1))
    ORDERS(integer(2))
    ORDERS(integer(4))
    ORDERS(integer(8))
    ORDERS(integer(16))
    ORDERS(real(4))
    ORDERS(real(8))
    ORDERS(real(selected_real_kind(18)))
    ORDERS(real(16))
    SUMS(complex(4))
    SUMS(complex(8))
  end do
  call test_strings()
  call test_same_bits()
  i = me
  status = -1
  call co_sum(i, stat=status)
  call check(status == 0 .and. i == n*(n + 1)/2, 'a scalar, with STAT=')
  call finish()

contains

  subroutine test_strings()
    character(3) :: word, words(400)
    character(2, 4) :: wide
    character(40) :: message
    word = 'a'//achar(64 + me)//achar(122 - me)
    words = word
    call co_max(word, stat=status, errmsg=message)
    call check(word == 'a'//achar(64 + n)//achar(122 - n), 'CO_MAX of a string')
    call co_min(words)
    call check(all(words == 'aAy'), 'CO_MIN of strings')
    wide = char(255 + me, 4)//char(300 - me, 4)
    if (me == 1) wide = char(255, 4)//char(1, 4)
    call co_min(wide)
    call check(wide == char(255, 4)//char(1, 4), 'CO_MIN compares whole wide characters')
  end subroutine

  subroutine test_same_bits()
    real(8) :: x(3000), first(3000)
    integer(8) :: least(3000), most(3000)
    integer :: round, length
    do length = 1, 3000, 2999
      do round = 1, 5
        x = [(sin(1d0*me*i)*10d0**modulo(me*7, 13), i=1, 3000)]
        if (modulo(round + me, 3) == 0) call compute(0.001)
        call co_sum(x(1:length))
        if (round == 1) first = x
        call check(all(transfer(x, least) == transfer(first, least)), 'a sum has the same bits each time')
      end do
      least = transfer(x, least)
      most = least
      call co_min(least)
      call co_max(most)
      call check(all(least(1:length) == most(1:length)), 'a sum has the same bits on all images')
    end do
  end subroutine

end program
