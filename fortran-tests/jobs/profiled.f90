! Faults for the profiler to find. The tests look for the comments that name them.
program profiled
  use, intrinsic :: iso_fortran_env, only: int64, team_type
  implicit none
  type :: bag
    integer, allocatable :: v(:)
  end type
  integer, parameter :: n = 5000
  integer :: a(n)[*], local(n), me, right, i, total
  integer(int64) :: start, now, rate
  type(bag) :: b[*]
  type(team_type) :: pair
  character(16) :: ending

  call get_command_argument(1, ending)
  me = this_image()
  right = modulo(me, num_images()) + 1
  a = me
  allocate (b%v(n), source=me)
  sync all
  total = 0
  do i = 1, n
    total = total + a(i)[right] ! element-wise
  end do
  local(1:100) = b[right]%v(1:100) ! section
  if (total /= n*right .or. local(100) /= right) error stop 'wrong data'
  call co_sum(total)

  call system_clock(start, rate)
  now = start
  do while (me == 2 .and. now - start < rate)
    call system_clock(now)
  end do
  sync all ! imbalance

  form team ((me + 1)/2, pair)
  change team (pair)
    if (this_image() == 2) a(1:7)[1] = local(1:7)
  end team
  if (me == 1) call execute_command_line('echo "preloaded: [$LD_PRELOAD]"')
  if (me == 2 .and. ending == 'error') error stop 3
  if (me == 4 .and. ending == 'crash') call abort()
  sync all
end program
