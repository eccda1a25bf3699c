! RANDOM_INIT gives equal or distinct numbers among images and between calls, as asked.
program random_init_test
  use checks
  implicit none
  integer(8) :: drawn(2)[*]

  call begin()
  call try(repeatable=.true., distinct=.true.)
  call try(repeatable=.true., distinct=.false.)
  call try(repeatable=.false., distinct=.true.)
  call try(repeatable=.false., distinct=.false.)
  call finish()

contains

  subroutine try(repeatable, distinct)
    logical, intent(in) :: repeatable, distinct
    real(8) :: x
    integer(8) :: theirs
    integer :: i
    do i = 1, 2
      call random_init(repeatable, distinct)
      call random_number(x)
      drawn(i) = transfer(x, 0_8)
    end do
    sync all
    call check((drawn(1) == drawn(2)) .eqv. repeatable, 'REPEATABLE')
    theirs = drawn(2)[right]
    if (n > 1) call check((drawn(2) /= theirs) .eqv. distinct, 'IMAGE_DISTINCT')
    sync all
  end subroutine

end program
