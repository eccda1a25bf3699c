! Heat spreads through a square plate whose edges are held at zero.
!
!   heat [POINTS [STEPS]]     interior points along each side (1000), and time steps (1000)
!
! Each image owns a band of columns, and before each step puts its outer columns into its neighbours' halos.
! The plate starts as a sine bump, which keeps its shape as it cools, so the result can be checked exactly.
program heat
  use, intrinsic :: iso_fortran_env, only: int64, real64
  implicit none
  real(real64), parameter :: pi = acos(-1.0_real64)
  ! Diffusivity times the time step, over the spacing squared. The scheme is stable up to 1/4.
  real(real64), parameter :: rate = 0.2_real64
  ! The last subscript alternates between the present temperatures and the next.
  real(real64), allocatable :: plate(:,:,:)[:], bump(:)
  real(real64) :: cooling, peak, error, seconds
  integer(int64) :: start, finish, ticks
  integer :: points, steps, me, images, before, width, left_halo, now, step, i, j

  me = this_image()
  images = num_images()
  points = argument(1, default=1000)
  steps = argument(2, default=1000)
  if (points < images) error stop 'heat: there are more images than columns'

  before = columns_before(me)
  width = columns_before(me + 1) - before
  left_halo = before - columns_before(me - 1) + 1
  ! A coarray has the same shape on all images, so it is as wide as the widest band.
  allocate (plate(0:points + 1, 0:(points - 1)/images + 2, 0:1)[*], source=0.0_real64)
  allocate (bump(points))
  bump(:) = [(sin(pi*i/(points + 1)), i=1, points)]
  do j = 1, width
    plate(1:points, j, 0) = bump*bump(before + j)
  end do
  sync all

  call system_clock(start, ticks)
  now = 0
  do step = 1, steps
    if (me > 1) plate(:, left_halo, now)[me - 1] = plate(:, 1, now)
    if (me < images) plate(:, 0, now)[me + 1] = plate(:, width, now)
    sync all
    call advance(plate(:, :, now), plate(:, :, 1 - now))
    now = 1 - now
  end do
  call system_clock(finish)

  cooling = (1 - 8*rate*sin(pi/(2*(points + 1)))**2)**steps
  peak = maxval(plate(1:points, 1:width, now))
  error = 0
  do j = 1, width
    error = max(error, maxval(abs(plate(1:points, j, now) - cooling*bump*bump(before + j))))
  end do
  seconds = real(finish - start, real64)/ticks
  call co_max(peak)
  call co_max(error)
  call co_max(seconds)

  if (me == 1) then
    print '(i0, " x ", i0, " points, ", i0, " steps, ", i0, " images")', points, points, steps, images
    print '("peak temperature ", f12.9)', peak
    print '("largest error    ", es12.2)', error
    print '("seconds          ", f12.3)', seconds
  end if
  if (error > 1e-9_real64) error stop 'heat: the result differs from the exact solution'

contains

  subroutine advance(old, new)
    real(real64), contiguous, intent(in) :: old(0:, 0:)
    real(real64), contiguous, intent(inout) :: new(0:, 0:)
    integer :: i, j
    do j = 1, width
      do i = 1, points
        new(i, j) = old(i, j) + rate*(old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1) - 4*old(i, j))
      end do
    end do
  end subroutine

  integer function columns_before(image)
    integer, intent(in) :: image
    columns_before = int(int(image - 1, int64)*points/images)
  end function

  integer function argument(position, default)
    integer, intent(in) :: position, default
    character(32) :: text
    integer :: status
    argument = default
    if (position > command_argument_count()) return
    call get_command_argument(position, text)
    read (text, *, iostat=status) argument
    if (status /= 0 .or. argument < 1) error stop 'heat: POINTS and STEPS must be positive whole numbers'
  end function

end program
