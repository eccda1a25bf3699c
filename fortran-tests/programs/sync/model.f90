! Random puts, gets, atomics and synchronization agree with a model of Fortran's segment ordering.
!
! All images draw the same random plan, and each keeps the whole model. In a segment, every byte of every image has at
! most one writer, and only that image may read it. Neighbouring bytes have different writers.
! images: 2 3 5
program model
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  integer, parameter :: length = 6000, segments = 150, steps = 40
  type :: box
    integer(int8), allocatable :: v(:)
  end type
  integer(int8), allocatable :: plain(:)[:], expected(:,:,:)
  type(box) :: boxed[*]
  type(event_type) :: bells(2)[*]
  integer(atomic_int_kind) :: tally[*] = 0
  integer, allocatable :: tallies(:)
  integer(int64) :: state = 88172645463325252_int64
  integer :: segment, step, image, frozen, shift

  call begin()
  allocate (plain(length)[*], source=0_int8)
  allocate (boxed%v(length), expected(length, 2, n), source=0_int8)
  allocate (tallies(n), source=0)
  sync all
  do segment = 1, segments
    ! Nobody writes the bytes up to `frozen`, so all may read them. Beyond it, writers take turns from `shift` on.
    frozen = draw(length - 10*n)
    shift = draw(n)
    do image = 1, n
      do step = 1, steps
        call act(image)
      end do
    end do
    call synchronize()
  end do
  call check(all(plain == expected(:, 1, me)) .and. all(boxed%v == expected(:, 2, me)), 'the final memory')
  call check(tally == tallies(me), 'the final count')
  call finish()

contains

  ! From 1 to `most`, by Marsaglia's xorshift.
  integer function draw(most)
    integer, intent(in) :: most
    state = ieor(state, ishft(state, 13))
    state = ieor(state, ishft(state, -7))
    state = ieor(state, ishft(state, 17))
    draw = 1 + int(modulo(state, int(most, int64)))
  end function

  subroutine act(image)
    integer, intent(in) :: image
    integer :: target, array, first, last, old
    integer(int8) :: value
    target = draw(n)
    array = draw(2)
    value = int(draw(127), int8)
    ! Mostly close together, so that they meet in the cache.
    first = frozen + 1 + modulo(image + shift, n) + n*(draw(8) - 1)
    last = min(length, first + n*(draw(3) - 1)**8)
    select case (draw(5))
    case (1, 2)
      if (image == me) call expect(target, array, first, first, 1)
      expected(first:last:n, array, target) = value
      if (image == me) call put(target, array, first, last, value)
      if (image == me) call expect(target, array, last - modulo(last - first, n), last, n)
    case (3)
      if (image == me) call expect(target, array, first, last, n)
    case (4)
      first = max(1, frozen + 1 - draw(40))
      last = min(frozen, first + draw(2)**4 - 1)
      if (image == me) call expect(target, array, first, last, 1)
    case (5)
      tallies(target) = tallies(target) + value
      if (image == me) call atomic_fetch_add(tally[target], int(value), old)
    end select
  end subroutine

  subroutine put(target, array, first, last, value)
    integer, intent(in) :: target, array, first, last
    integer(int8), intent(in) :: value
    integer(int8) :: values((last - first)/n + 1)
    values = value
    if (array == 1 .and. first == last) plain(first)[target] = value
    if (array == 1 .and. first /= last) plain(first:last:n)[target] = values
    if (array == 2 .and. first == last) boxed[target]%v(first) = value
    if (array == 2 .and. first /= last) boxed[target]%v(first:last:n) = values
  end subroutine

  subroutine expect(target, array, first, last, stride)
    integer, intent(in) :: target, array, first, last, stride
    integer(int8) :: got((last - first)/stride + 1)
    if (array == 1 .and. size(got) == 1) got(1) = plain(first)[target]
    if (array == 1 .and. size(got) > 1) got(:) = plain(first:last:stride)[target]
    if (array == 2 .and. size(got) == 1) got(1) = boxed[target]%v(first)
    if (array == 2 .and. size(got) > 1) got(:) = boxed[target]%v(first:last:stride)
    call check(all(got == expected(first:last:stride, array, target)), 'a get differs from the model')
  end subroutine

  ! Each way orders all images. All but the first two do so only through other images.
  subroutine synchronize()
    type(lock_type), save :: latch[*]
    integer, save :: arrivals[*] = 0, turns = 0
    integer(atomic_int_kind), save :: flag[*] = 0, flags = 0
    integer :: lap, seen
    select case (draw(6))
    case (1)
      sync all
    case (2)
      sync images (*)
    case (3)
      do lap = 1, 2
        if (me == 1) sync images (*)
        if (me > 1) sync images (1)
      end do
    case (4)
      do lap = 1, 2
        if (me > 1) event wait (bells(lap))
        event post (bells(lap)[right])
        if (me == 1) event wait (bells(lap))
      end do
    case (5)
      turns = turns + n
      lap = 1
      do
        lock (latch[n])
        seen = arrivals[1]
        seen = seen + lap
        if (lap == 1) arrivals[1] = seen
        unlock (latch[n])
        lap = 0
        if (seen >= turns) exit
        call atomic_ref(seen, flag[1])
      end do
    case (6)
      flags = flags + n
      sync memory
      call atomic_add(flag[n], 1)
      do
        call atomic_ref(seen, flag[n])
        if (seen >= flags) exit
      end do
      sync memory
    end select
  end subroutine

end program
