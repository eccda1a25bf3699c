! What a user's build must get right: the module, teams, components, and a reduction that needs debug information.
module pairs
  implicit none
  type pair
    integer :: count
    real :: weight
  end type
contains
  pure type(pair) function add(a, b)
    type(pair), intent(in) :: a, b
    add = pair(a%count + b%count, a%weight + b%weight)
  end function
end module

program main
  use, intrinsic :: iso_fortran_env, only: team_type
  use opencoarrays, only: team_number
  use pairs
  implicit none
  type ragged
    integer, allocatable :: values(:)
  end type
  type(ragged), save :: row[*]
  type(team_type) :: half
  type(pair) :: total
  integer, allocatable :: got(:)
  integer :: me, next

  me = this_image()
  next = mod(me, num_images()) + 1
  allocate (row%values(1000*me), source=me)
  sync all
  got = row[next]%values
  if (size(got) /= 1000*next .or. any(got /= next)) error stop 'component'

  if (team_number() /= -1) error stop 'initial team'
  form team (7 + mod(me, 2), half)
  if (team_number(half) /= 7 + mod(me, 2)) error stop 'formed team'
  change team (half)
    if (team_number() /= 7 + mod(me, 2)) error stop 'current team'
  end team

  total = pair(1, 0.5)
  call co_reduce(total, add)
  if (total%count /= num_images() .or. nint(2*total%weight) /= num_images()) error stop 'reduction'
  if (me == 1) print '(i0, " images agree")', total%count
end program
