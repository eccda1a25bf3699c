! Puts, gets and copies between two other images. All images work at once, each on its right-hand neighbour.
! SYNC MEMORY ends each round, so no transfer can be dropped or answered from an earlier one.
module transfers
  use elements
  use harness
  implicit none
  private
  public :: transfer_row

  !> `origin` is the image whose data ends up on this one. `span` is the size of the coarray.
  integer :: left, right, origin, span
  logical :: put, get
  !> The section: a triplet in rank 1, or the extents `e` of which `m` is the last, or a vector subscript.
  integer :: first, last, step, e(7), m
  !> The extents of the coarray around such a section.
  integer :: room(7)
  integer, allocatable :: picks(:)

contains

  subroutine transfer_row()
    left = row%left
    right = row%right
    put = operation == 'put'
    get = operation == 'get'
    origin = merge(left, merge(right, modulo(left - 2, row%images) + 1, get), put)
    if (row%rank == 1) then
      call line()
    else if (type_name == 'r8') then
      call box()
    else
      call no_such_row()
    end if
    if (allocated(picks)) deallocate (picks)
  end subroutine

  !> The next multiple of `unit`. OpenCoarrays on MPICH gets wrong values unless a coarray's bytes are a multiple of 16,
  !> which would leave it out of most rows.
  elemental integer function padded(count, unit)
    integer, intent(in) :: count, unit
    padded = (count/unit + 1)*unit
  end function

  !> `count` different subscripts up to `limit`, in no useful order.
  function scattered(count, limit)
    integer, intent(in) :: count, limit
    integer :: scattered(count), i
    integer(int64), parameter :: prime = 1000003
    scattered = [(int(modulo(i*prime, int(limit, int64))) + 1, i=1, count)]
  end function

  subroutine line()
    step = merge(3, merge(-1, 1, layout == 'back'), layout == 'step' .or. layout == 'pick')
    span = padded(n*abs(step), 16)
    first = merge(1, n, step > 0)
    last = first + (n - 1)*step
    if (layout == 'pick') allocate (picks, source=scattered(n, span))
    select case (type_name)
    case ('i1'); call line_i1()
    case ('i2'); call line_i2()
    case ('i4'); call line_i4()
    case ('i8'); call line_i8()
    case ('i16'); call line_i16()
    case ('r4'); call line_r4()
    case ('r8'); call line_r8()
    case ('r10'); call line_r10()
    case ('r16'); call line_r16()
    case ('i4_i8'); call line_i4_i8()
    case ('i4_r8'); call line_i4_r8()
    case ('r4_r8'); call line_r4_r8()
    case ('r8_z8'); call line_r8_z8()
    case ('z4'); call line_z4()
    case ('z8'); call line_z8()
    case ('z10'); call line_z10()
    case ('z16'); call line_z16()
    case ('l1'); call line_l1()
    case ('l2'); call line_l2()
    case ('l4'); call line_l4()
    case ('l8'); call line_l8()
    case ('l16'); call line_l16()
    case ('s13'); call line_s13()
    case ('s1000'); call line_s1000()
    case ('u13'); call line_u13()
    case ('s13_s40'); call line_s13_s40()
    case ('s13_u13'); call line_s13_u13()
    case ('type'); call line_type()
    case default; call no_such_row()
    end select
  end subroutine

  !> Where the section's element `i` lies in a coarray of rank 1.
  integer function place(i)
    integer, value :: i
    place = first + (i - 1)*step
    if (allocated(picks)) place = picks(i)
  end function

#define MAKE(k) int(k, 1)
#define NAME line_i1
#define FROM integer(1)
#include "line.inc"
#define NAME line_i2
#define FROM integer(2)
#include "line.inc"
#define NAME line_i4
#define FROM integer(4)
#define ALL_LAYOUTS
#include "line.inc"
#define NAME line_i8
#define FROM integer(8)
#include "line.inc"
#define NAME line_i16
#define FROM integer(16)
#include "line.inc"
#define NAME line_r4
#define FROM real(4)
#include "line.inc"
#define NAME line_r8
#define FROM real(8)
#define ALL_LAYOUTS
#include "line.inc"
#define NAME line_r10
#define FROM real(10)
#include "line.inc"
#define NAME line_r16
#define FROM real(16)
#include "line.inc"
#define NAME line_i4_i8
#define FROM integer(4)
#define TO integer(8)
#include "line.inc"
#define NAME line_i4_r8
#define FROM integer(4)
#define TO real(8)
#include "line.inc"
#define NAME line_r4_r8
#define FROM real(4)
#define TO real(8)
#include "line.inc"
#define NAME line_r8_z8
#define FROM real(8)
#define TO complex(8)
#include "line.inc"
#undef MAKE
#define MAKE(k) cmplx(k, -k)
#define NAME line_z4
#define FROM complex(4)
#include "line.inc"
#define NAME line_z8
#define FROM complex(8)
#include "line.inc"
#define NAME line_z10
#define FROM complex(10)
#include "line.inc"
#define NAME line_z16
#define FROM complex(16)
#include "line.inc"
#undef MAKE
#define MAKE(k) logical(btest(k, 0), 1)
#define NAME line_l1
#define FROM logical(1)
#define DIFFER .neqv.
#include "line.inc"
#define NAME line_l2
#define FROM logical(2)
#define DIFFER .neqv.
#include "line.inc"
#define NAME line_l4
#define FROM logical(4)
#define DIFFER .neqv.
#include "line.inc"
#define NAME line_l8
#define FROM logical(8)
#define DIFFER .neqv.
#include "line.inc"
#define NAME line_l16
#define FROM logical(16)
#define DIFFER .neqv.
#include "line.inc"
#undef MAKE
#define MAKE(k) word(k, len(item))
#define NAME line_s13
#define FROM character(13)
#define ALL_LAYOUTS
#include "line.inc"
#define NAME line_s1000
#define FROM character(1000)
#include "line.inc"
#define NAME line_u13
#define FROM character(13, 4)
#include "line.inc"
#define NAME line_s13_s40
#define FROM character(13)
#define TO character(40)
#include "line.inc"
#define NAME line_s13_u13
#define FROM character(13)
#define TO character(13, 4)
#include "line.inc"
#undef MAKE
#define MAKE(k) new_particle(k)
#define NAME line_type
#define FROM type(particle)
#define ALL_LAYOUTS
#include "line.inc"
#undef MAKE

  !> The coarray is larger than the section each way, so that no two runs join up.
  subroutine box()
    e = row%extents
    m = e(row%rank)
    room = [padded(e(1), 2), e(2:) + 1]
    span = product(room(:row%rank))
    allocate (picks, source=scattered(m, m + 1))
    row%bytes = 8_int64*n
    select case (row%rank)
    case (2); call box_2()
    case (3); call box_3()
    case (4); call box_4()
    case (5); call box_5()
    case (6); call box_6()
    case (7); call box_7()
    case default; call no_such_row()
    end select
  end subroutine

  subroutine fill_box(near, far_source, far_sink)
    real(real64), intent(out) :: near(n), far_source(span), far_sink(span)
    integer :: i
    near = [(pattern(row%me, i), i=1, n)]
    far_source = [(pattern(row%me, i), i=1, span)]
    far_sink = 0
  end subroutine

  subroutine check_box(near, far_sink)
    real(real64), intent(in) :: near(n), far_sink(span)
    integer :: i
    if (get) then
      call check(all([(near(i) == pattern(origin, box_place(i)), i=1, n)]))
    else
      call check(all([(far_sink(box_place(i)) == pattern(origin, merge(i, box_place(i), put)), i=1, n)]))
      call check(count(far_sink /= 0) == n)
    end if
  end subroutine

  pure integer function box_place(i)
    integer, intent(in) :: i
    integer :: d, k, rest, stride
    box_place = 1
    rest = i - 1
    stride = 1
    do d = 1, row%rank
      k = modulo(rest, e(d)) + 1
      if (layout == 'back') k = e(d) + 1 - k
      if (d == row%rank .and. layout == 'pick') k = picks(k)
      box_place = box_place + (k - 1)*stride
      rest = rest/e(d)
      stride = stride*room(d)
    end do
  end function

#define WHOLE(d) :
#define EXACT(d) e(d)
#define ROOM(d) room(d)
#define RUN(d) 1:e(d)
#define BACK(d) e(d):1:-1
#define NAME box_2
#define INNER(F) F(1)
#include "box.inc"
#define NAME box_3
#define INNER(F) F(1),F(2)
#include "box.inc"
#define NAME box_4
#define INNER(F) F(1),F(2),F(3)
#include "box.inc"
#define NAME box_5
#define INNER(F) F(1),F(2),F(3),F(4)
#include "box.inc"
#define NAME box_6
#define INNER(F) F(1),F(2),F(3),F(4),F(5)
#include "box.inc"
#define NAME box_7
#define INNER(F) F(1),F(2),F(3),F(4),F(5),F(6)
#include "box.inc"

end module
