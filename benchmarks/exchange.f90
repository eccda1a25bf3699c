! Halo exchanges on a ring of images. `mpi/exchange.f90` does the same work with MPI.
!
!   exchange --list     the names of the variants
!   exchange NAME       prints "NAME nanoseconds" for one exchange, or for one exchange and sweep of the stencil
program exchange
  use workloads
  implicit none
  type :: view
    integer, pointer :: v(:) => null()
  end type
  integer, parameter :: half = ghosts/2
  type(view) :: window[*]
  ! The mesh is an ordinary array: an image's own cells, then the ghosts from its left and its right.
  integer, allocatable, target :: field(:)
  integer, allocatable :: packed(:,:,:)[:]
  real(real64), allocatable :: cube(:,:,:,:)[:]
  integer :: from_left(half), from_right(half), me, left, right, now, i
  character(32) :: chosen

  call get_command_argument(1, chosen)
  me = this_image()
  if (chosen == '--list') then
    if (me == 1) print '(a)', 'halo_packed_put halo_packed_get halo_element_put halo_element_get stencil'
  else
    left = modulo(me - 2, num_images()) + 1
    right = modulo(me, num_images()) + 1
    from_left = wanted(1)
    from_right = wanted(2)
    allocate (field(cells + ghosts), source=0)
    field(:cells) = cell_value(me, [(i, i=1, cells)])
    window%v => field
    allocate (packed(half, 2, 0:1)[*])
    allocate (cube(0:edge + 1, 0:edge + 1, 0:edge + 1, 0:1)[*], source=real(me, real64))
    now = 0
    call report(chosen, timed, me == 1)
    call verify()
  end if

contains

  real(real64) function timed(rounds) result(seconds)
    integer, intent(in) :: rounds
    integer :: round, i
    sync all
    seconds = clock()
    do round = 1, rounds
      ! Two buffers take turns, so that one synchronization is enough.
      now = 1 - now
      select case (chosen)
      case ('halo_packed_put')
        packed(:, 1, now)[right] = field(from_left)
        packed(:, 2, now)[left] = field(from_right)
        sync all
        field(cells + 1:cells + half) = packed(:, 1, now)
        field(cells + half + 1:) = packed(:, 2, now)
      case ('halo_packed_get')
        packed(:, 1, now) = field(from_left)
        packed(:, 2, now) = field(from_right)
        sync all
        field(cells + 1:cells + half) = packed(:, 1, now)[left]
        field(cells + half + 1:cells + ghosts) = packed(:, 2, now)[right]
      case ('halo_element_put')
        sync all
        do i = 1, half
          window[right]%v(cells + i) = field(from_left(i))
          window[left]%v(cells + half + i) = field(from_right(i))
        end do
        sync all
      case ('halo_element_get')
        sync all
        do i = 1, half
          field(cells + i) = window[left]%v(from_left(i))
          field(cells + half + i) = window[right]%v(from_right(i))
        end do
        sync all
      case ('stencil')
        call exchange_faces()
        call sweep(cube(:, :, :, now), cube(:, :, :, 1 - now))
      case default
        error stop 'unknown variant: see --list'
      end select
    end do
    seconds = clock() - seconds
    call co_max(seconds)
  end function

  ! The ring wraps round in all three directions, so there are faces with each kind of stride.
  subroutine exchange_faces()
    cube(0, 1:edge, 1:edge, now)[right] = cube(edge, 1:edge, 1:edge, now)
    cube(edge + 1, 1:edge, 1:edge, now)[left] = cube(1, 1:edge, 1:edge, now)
    cube(1:edge, 0, 1:edge, now)[right] = cube(1:edge, edge, 1:edge, now)
    cube(1:edge, edge + 1, 1:edge, now)[left] = cube(1:edge, 1, 1:edge, now)
    cube(1:edge, 1:edge, 0, now)[right] = cube(1:edge, 1:edge, edge, now)
    cube(1:edge, 1:edge, edge + 1, now)[left] = cube(1:edge, 1:edge, 1, now)
    sync all
  end subroutine

  subroutine verify()
    if (chosen == 'stencil') then
      cube = me
      sync all
      call exchange_faces()
      if (any(nint([cube(0, 1, edge, now), cube(edge, 0, 1, now), cube(1, edge, 0, now)]) /= left)) error stop 'wrong'
      if (nint(cube(edge, edge, edge + 1, now)) /= right) error stop 'wrong'
    else if (any(field(cells + 1:) /= [cell_value(left, from_left), cell_value(right, from_right)])) then
      error stop 'wrong'
    end if
  end subroutine

end program
