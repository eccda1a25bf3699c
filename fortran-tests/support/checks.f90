! What the test programs share.
module checks
  use, intrinsic :: iso_fortran_env, only: error_unit, output_unit, int64
  implicit none
  private
  public :: begin, check, finish, chosen, compute, status_kib, heap_kib, check_no_growth, print_pid, me, n, left, right

  ! This image, the number of images, and this image's neighbours in a ring.
  integer, protected :: me, n, left, right

contains

  subroutine begin()
    me = this_image()
    n = num_images()
    left = modulo(me - 2, n) + 1
    right = modulo(me, n) + 1
  end subroutine

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (error_unit, '("image ", i0, " found wrong: ", a)') me, what
    error stop 99
  end subroutine

  subroutine finish()
    sync all
    if (me == 1) print '(a)', 'ok'
  end subroutine

  ! The program's argument.
  function chosen()
    character(32) :: chosen
    call get_command_argument(1, chosen)
  end function

  ! Keeps the core busy without calling the runtime.
  subroutine compute(seconds)
    real, intent(in) :: seconds
    integer(int64) :: start, now, rate
    call system_clock(start, rate)
    do
      call system_clock(now)
      if (real(now - start)/real(rate) >= seconds) exit
    end do
  end subroutine

  ! A figure from /proc/self/status, such as 'RssAnon:'.
  integer function status_kib(field)
    character(*), intent(in) :: field
    character(80) :: line
    integer :: unit
    open (newunit=unit, file='/proc/self/status', action='read')
    do
      read (unit, '(a)') line
      if (index(line, field) == 1) exit
    end do
    close (unit)
    read (line(len(field) + 2:), *) status_kib
  end function

  ! The memory that this image has touched, of its own or shared.
  integer function heap_kib()
    heap_kib = status_kib('RssAnon:') + status_kib('RssShmem:')
  end function

  ! The margin covers the runtime's own buffers. Tests allocate enough that a leak exceeds it.
  subroutine check_no_growth(before)
    integer, intent(in) :: before
    call check(heap_kib() - before < 5000, 'memory has leaked')
  end subroutine

  subroutine print_pid()
    print '("pid ", i0, 1x, i0)', me, getpid()
    flush (output_unit)
  end subroutine

end module
