! Random sections of arrays of rank 1 to 7 are got, put and copied, and compared with local assignment.
! flags: -ffree-line-length-none
program ranks
  use checks
  implicit none
  integer, parameter :: edge = 4
  integer, allocatable :: line(:)[:], cube(:,:,:)[:], big(:,:,:,:,:,:,:)[:]
  integer :: fixed(0:5, -2:4)[*]
  integer, allocatable :: seed(:)
  integer :: a(7), b(7), s(7), round, words

  call begin()
  call random_seed(size=words)
  seed = [(round, round=1, words)]
  call random_seed(put=seed)
  allocate (line(300)[*], cube(9, 9, 9)[*], big(edge, edge, edge, edge, edge, edge, edge)[*])
  do round = 1, 25
    call test_line()
    call test_cube()
    call test_big()
  end do
  call test_fixed()
  call finish()

contains

  function values(image, count)
    integer, intent(in) :: image, count
    integer :: values(count), i
    values = [(100000*image + i, i=1, count)]
  end function

  ! Triplets within 1 to `extent`, of either direction and sometimes empty.
  subroutine draw(extent)
    integer, intent(in) :: extent
    real :: u(7, 4)
    call random_number(u)
    a = 1 + int(u(:, 1)*extent)
    b = 1 + int(u(:, 2)*extent)
    s = (1 + int(u(:, 3)**2*3))*sign(1, b - a)
    where (u(:, 4) < 0.03) s = -s
  end subroutine

  subroutine test_line()
    integer :: want(300), got(300)
    call draw(300)
    line(:) = values(me, 300)
    sync all
    got = 0
    got(a(1):b(1):s(1)) = line(a(1):b(1):s(1))[right]
    want = values(right, 300)
    call check(all(got(a(1):b(1):s(1)) == want(a(1):b(1):s(1))), 'get of a line')
    call check(count(got /= 0) == size(want(a(1):b(1):s(1))), 'a get writes nothing else')
    sync all
    line(a(1):b(1):s(1))[right] = -me
    sync all
    want = values(me, 300)
    want(a(1):b(1):s(1)) = -left
    call check(all(line == want), 'a scalar is spread over a line')
  end subroutine

  subroutine test_cube()
    integer :: want(9, 9, 9), theirs(9, 9, 9)
    call draw(9)
    want = reshape(values(me, 729), shape(want))
    cube(:, :, :) = want
    sync all
    cube(a(1):b(1):s(1), 1, a(3):b(3):s(3))[right] = cube(a(1):b(1):s(1), 5, a(3):b(3):s(3))[left]
    sync all
    theirs = reshape(values(modulo(left - 2, n) + 1, 729), shape(want))
    want(a(1):b(1):s(1), 1, a(3):b(3):s(3)) = theirs(a(1):b(1):s(1), 5, a(3):b(3):s(3))
    call check(all(cube == want), 'copy between two other images')
  end subroutine

  subroutine test_big()
    integer, allocatable :: want(:,:,:,:,:,:,:), got(:,:,:,:,:,:,:)
#define PART (a(1):b(1):s(1), a(2):b(2):s(2), a(3):b(3):s(3), :, a(5):b(5):s(5), a(6):b(6):s(6), a(7):b(7):s(7))
    call draw(edge)
    big(:,:,:,:,:,:,:) = reshape(values(me, edge**7), shape(big))
    sync all
    want = reshape(values(right, edge**7), shape(big))
    got = want PART
    got = 0
    got(:,:,:,:,:,:,:) = big PART [right]
    call check(all(got == want PART), 'get of rank 7')
    sync all
    big PART [right] = -got
    sync all
    want = reshape(values(me, edge**7), shape(big))
    want PART = -want PART
    call check(all(big == want), 'put of rank 7')
  end subroutine

  subroutine test_fixed()
    integer :: want(0:5, -2:4), got(3, 4)
    fixed = reshape(values(me, 42), shape(fixed))
    sync all
    want = reshape(values(right, 42), shape(fixed))
    got = fixed(5:1:-2, -2:4:2)[right]
    call check(all(got == want(5:1:-2, -2:4:2)), 'get from a static array with other lower bounds')
    call check(fixed(0, -2)[right] == want(0, -2) .and. fixed(5, 4)[right] == want(5, 4), 'its corners')
  end subroutine

end program
