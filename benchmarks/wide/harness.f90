! What all rows share: the fields of a row's name, the timing loop, the test data and the verdict.
module harness
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  implicit none

  !> OPERATION-TYPE-LAYOUT-EXTENTS, or OPERATION-LAYOUT. C reads this too, so a null follows each field's blanks.
  type, bind(c) :: row_type
    character(kind=c_char) :: operation(17), type(17), layout(17)
    integer(c_int) :: rank, extents(7)
    !> In the current team.
    integer(c_int) :: me, images, left, right
    !> What the row reports: the bytes in one round, and the rounds so far.
    integer(c_int64_t) :: bytes, rounds
    logical(c_bool) :: last_round
  end type

  type(row_type), bind(c, name='row') :: row
  character(16) :: operation, type_name, layout
  !> The product of the extents.
  integer :: n

  integer, parameter, private :: passed = 0, absent = 1, wrong = 2
  integer, private :: verdict, batches
  integer(int64), private :: batch_size, remaining, started
  real(real64), private :: batch_seconds = 0.005_real64, best, spent

contains

  subroutine begin_row(name)
    character(*), intent(in) :: name
    character(len(name)) :: rest
    character(32) :: text
    integer :: status
    call get_environment_variable('WIDE_SECONDS', text, status=status)
    if (status == 0) read (text, *) batch_seconds
    rest = name
    if (index(rest, '@') > 0) rest(index(rest, '@'):) = ''
    operation = field('-')
    type_name = ''
    if (index(rest, '-') > 0) type_name = field('-')
    layout = field('-')
    row = row_type(for_c(operation), for_c(type_name), for_c(layout), 0, 1, 0, 0, 0, 0, 0, 0, .false.)
    do while (rest /= '' .and. row%rank < size(row%extents))
      row%rank = row%rank + 1
      text = field('x')
      read (text, *) row%extents(row%rank)
    end do
    n = product(row%extents)
    call find_neighbours()
    verdict = passed
    batches = 0
    batch_size = 0
    remaining = 0
    spent = 0
    best = huge(best)
  contains
    character(16) function field(separator)
      character, intent(in) :: separator
      integer :: finish
      finish = scan(rest, separator//' ')
      field = rest(:finish - 1)
      rest = rest(finish + 1:)
    end function
    function for_c(text)
      character(16), intent(in) :: text
      character(kind=c_char) :: for_c(17)
      for_c = transfer(text//c_null_char, for_c)
    end function
  end subroutine

  subroutine end_row(name)
    character(*), intent(in) :: name
    call co_max(verdict)
    if (this_image() /= 1) return
    select case (verdict)
    case (passed); print '(a, 1x, f0.1, 1x, i0)', trim(name), 1e9_real64*best, row%bytes
    case (absent); print '(a, " absent")', trim(name)
    case (wrong);  print '(a, " wrong")', trim(name)
    end select
    flush (output_unit)
  end subroutine

  subroutine find_neighbours() bind(c)
    row%me = this_image()
    row%images = num_images()
    row%left = modulo(row%me - 2, row%images) + 1
    row%right = modulo(row%me, row%images) + 1
  end subroutine

  !> The condition of every timed loop. It is true equally often on all images of the team. The last round is not
  !> timed and nothing synchronizes after it, so a row can use it to check an operation on fresh data.
  logical(c_bool) function again() bind(c)
    if (remaining == 0 .and. .not. row%last_round) call next_batch()
    again = remaining > 0
    remaining = remaining - 1
  end function

  !> One round warms up. Batches then grow until they are long enough, and the best of three counts.
  subroutine next_batch()
    real(real64), parameter :: patience = 20
    real(real64) :: seconds(2), goal
    integer(int64) :: now(2), rate
    ! The time until all images have finished is what counts. But the loop alone sizes the batch, or else a wait for an
    ! image that has lost its core would pass for work.
    call system_clock(now(1), rate)
    sync all
    call system_clock(now(2))
    seconds = real(now - started, real64)/rate
    call co_max(seconds)
    ! The SYNC ALL that ends a batch takes longer with many images, and must stay a small part of it.
    goal = batch_seconds*max(1, num_images()/8)
    if (row%rounds <= 1) then
      batch_size = 1
    else if (seconds(1) < goal/2) then
      batch_size = ceiling(batch_size*min(goal/max(seconds(1), 1e-9_real64), 30.0_real64), int64)
    else
      batches = batches + 1
      best = min(best, seconds(2)/batch_size)
      spent = spent + seconds(2)
      row%last_round = batches == 3 .or. spent > patience*goal
    end if
    remaining = merge(1_int64, batch_size, logical(row%last_round))
    row%rounds = row%rounds + remaining
    call system_clock(started)
  end subroutine

  !> Test data: small enough that two add up in one byte, and unlike that of nearby elements and images.
  pure integer(c_int) function pattern(image, i) bind(c)
    integer(c_int), value :: image, i
    pattern = modulo(i + i/59 + 17*image, 59) + 1
  end function

  subroutine require(holds) bind(c)
    logical(c_bool), value :: holds
    if (.not. holds .and. verdict == passed) verdict = wrong
  end subroutine

  subroutine check(holds)
    logical, intent(in) :: holds
    call require(logical(holds, c_bool))
  end subroutine

  !> Every image added one on image 1 in every round.
  subroutine check_total(total) bind(c)
    integer(c_int), value :: total
    if (row%me == 1) call check(total == row%rounds*row%images)
  end subroutine

  subroutine no_such_row() bind(c)
    verdict = absent
  end subroutine

  !> The team that this image joins, or 0 if the layout asks for none. Four images or more make two teams.
  integer(c_int) function wanted_team() bind(c)
    wanted_team = 0
    if (layout(1:4) == 'team') wanted_team = merge(modulo(row%me, 2) + 1, 1, row%images >= 4)
  end function

end module
