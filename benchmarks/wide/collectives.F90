! The collective subroutines, in the initial team or inside CHANGE TEAM.
module collectives
  use elements
  use harness
  implicit none
  private
  public :: collective_row

contains

  subroutine collective_row()
    type(team_type) :: team
    if (wanted_team() == 0) then
      call in_current_team()
    else
      form team (wanted_team(), team)
      change team (team)
        call find_neighbours()
        call in_current_team()
      end team
    end if
  end subroutine

  subroutine in_current_team()
    integer :: root, step, last, errors, image, i
    logical :: rooted, adds, is_min, is_max
    root = row%images
    rooted = index(layout, 'root') > 0
    adds = operation == 'co_sum' .or. operation == 'co_reduce'
    is_min = operation == 'co_min'
    is_max = operation == 'co_max'
    step = merge(3, 1, layout == 'step')
    last = n*step
    errors = 0
    select case (type_name)
#define MAKE(k) int(k, 1)
#define SUMS
#define ORDERED
    case ('i1')
#define ELEMENT integer(1)
#include "collective.inc"
    case ('i2')
#define ELEMENT integer(2)
#include "collective.inc"
    case ('i4')
#define ELEMENT integer(4)
#define OPERATION add_integers
#include "collective.inc"
    case ('i8')
#define ELEMENT integer(8)
#include "collective.inc"
    case ('i16')
#define ELEMENT integer(16)
#include "collective.inc"
    case ('r4')
#define ELEMENT real(4)
#include "collective.inc"
    case ('r8')
#define ELEMENT real(8)
#define OPERATION add_reals
#include "collective.inc"
    case ('r10')
#define ELEMENT real(10)
#include "collective.inc"
    case ('r16')
#define ELEMENT real(16)
#include "collective.inc"
#undef ORDERED
#undef MAKE
#define MAKE(k) cmplx(k, -k)
    case ('z4')
#define ELEMENT complex(4)
#include "collective.inc"
    case ('z8')
#define ELEMENT complex(8)
#include "collective.inc"
#undef SUMS
#undef MAKE
#define MAKE(k) new_particle(k)
    case ('type')
#define ELEMENT type(particle)
#define OPERATION add_particles
#include "collective.inc"
#define ORDERED
#undef MAKE
#define MAKE(k) word(k, 13)
    case ('s13')
#define ELEMENT character(13)
#include "collective.inc"
#undef ORDERED
#undef MAKE
    case default
      call no_such_row()
    end select
    call check(errors == 0)
  end subroutine

end module
