! Times purely local code, to compare the runtime's heap with the C library's.
!
!   local --list     the names of the kernels
!   local NAME       prints "NAME nanoseconds" for one round, the median of five batches
!
! Only image 1 works, so that -fcoarray=single gives the figure to compare with. With -fopenmp its threads share
! each round. `stream` and `random` time arrays that are in use already; `first_touch` fills a new 256 MiB.
program local
  use, intrinsic :: iso_fortran_env
  implicit none

  integer(int64), parameter :: gib = 2_int64**27, stream_length = gib/8
  integer, parameter :: updates = 2**20, temporaries = 1024, parts = 64

  real(real64), allocatable :: a(:), b(:), c(:)
  real(real64), pointer, contiguous :: fresh(:)
  integer(int64), allocatable :: table(:)
  character(32) :: chosen
  real(real64) :: samples(5)
  integer(int64) :: sweeps = 0
  integer :: rounds, i

  call get_command_argument(1, chosen)
  if (this_image() == 1) then
    if (chosen == '--list') then
      print '(a)', 'stream random first_touch temporaries small_temporaries'
    else
      call set_up()
      rounds = 1
      samples(1) = timed(rounds)
      do while (chosen /= 'first_touch')
        if (timed(rounds) > 0.1_real64) exit
        rounds = 2*rounds
      end do
      samples = [(timed(rounds), i = 1, size(samples))]
      call check()
      print '(a,1x,f0.1)', trim(chosen), 1e9_real64*median(samples)/rounds
    end if
  end if
  sync all

contains

  subroutine set_up()
    select case (chosen)
    case ('stream')
      allocate (a(stream_length), b(stream_length), c(stream_length))
      call fill(a, 0.0_real64)
      call fill(b, 1.0_real64)
      call fill(c, 2.0_real64)
    case ('random')
      allocate (table(0:gib - 1), source=0_int64)
    end select
  end subroutine

  subroutine check()
    select case (chosen)
    case ('stream')
      if (any(nint(a) /= 7)) error stop 'stream: wrong result'
    case ('random')
      if (sum(table) /= sweeps*updates) error stop 'random: wrong result'
    end select
  end subroutine

  real(real64) function timed(rounds)
    integer, intent(in) :: rounds
    integer(int64) :: start, finish, rate
    integer :: round

    call system_clock(start, rate)
    do round = 1, rounds
      select case (chosen)
      case ('stream')
        call triad(a, b, c)
      case ('random')
        call update_at_random()
      case ('first_touch')
        ! Never freed, since a heap could hand the same memory out again.
        allocate (fresh(gib/4))
        call fill(fresh, 1.0_real64)
      case ('temporaries')
        call use_temporaries(20)
      case ('small_temporaries')
        call use_temporaries(9)
      case default
        error stop 'unknown kernel: try --list'
      end select
    end do
    call system_clock(finish)
    timed = real(finish - start, real64)/real(rate, real64)
  end function

  subroutine fill(x, value)
    real(real64), contiguous, intent(out) :: x(:)
    real(real64), intent(in) :: value
    integer(int64) :: k

    !$omp parallel do
    do k = 1, size(x, kind=int64)
      x(k) = value
    end do
  end subroutine

  subroutine triad(x, y, z)
    real(real64), contiguous, intent(out) :: x(:)
    real(real64), contiguous, intent(in) :: y(:), z(:)
    integer(int64) :: k

    !$omp parallel do
    do k = 1, size(x, kind=int64)
      x(k) = y(k) + 3*z(k)
    end do
  end subroutine

  ! Each part has its own residue of the indices, so threads never update the same element.
  subroutine update_at_random()
    integer(int64) :: state, place
    integer :: part, k

    sweeps = sweeps + 1
    !$omp parallel do private(state, place)
    do part = 0, parts - 1
      state = sweeps*parts + part
      do k = 1, updates/parts
        state = scrambled(state)
        place = iand(state, gib - parts) + part
        table(place) = table(place) + 1
      end do
    end do
  end subroutine

  ! Lengths are spread evenly over the powers of two below 2**powers.
  subroutine use_temporaries(powers)
    integer, intent(in) :: powers
    integer(int64) :: state
    integer :: part, k, least

    !$omp parallel do private(state, least)
    do part = 1, parts
      state = scrambled(part*2654435761_int64)
      do k = 1, temporaries/parts
        state = scrambled(state)
        least = 2**int(modulo(ishft(state, -32), int(powers, int64)))
        call use_pair(least + int(iand(state, least - 1_int64)))
      end do
    end do
  end subroutine

  subroutine use_pair(length)
    integer, intent(in) :: length
    real(real64), allocatable, volatile :: x(:), y(:)

    allocate (x(length), source=1.0_real64)
    y = 2*x(::2)
    if (y(size(y)) < 2) error stop 'temporaries: wrong result'
  end subroutine

  ! Marsaglia's xorshift generator.
  pure integer(int64) function scrambled(state)
    integer(int64), intent(in) :: state

    scrambled = ieor(state, ishft(state, 13))
    scrambled = ieor(scrambled, ishft(scrambled, -7))
    scrambled = ieor(scrambled, ishft(scrambled, 17))
  end function

  pure real(real64) function median(values)
    real(real64), intent(in) :: values(:)
    integer :: k

    median = minval(values, mask=[(2*count(values <= values(k)) > size(values), k = 1, size(values))])
  end function

end program
