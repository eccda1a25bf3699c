! An image fails halfway through its share of a sum, and the survivors redo what it left undone.
!
! Results go to image 1 as they are found, since a failed image's memory is lost with it. Work goes in passes: image 1
! deals the missing pieces to the images that are alive, until none is missing. Image 1 itself must survive.
program recovery
  use, intrinsic :: iso_fortran_env, only: int64, stat_failed_image
  implicit none
  integer, parameter :: pieces = 120, piece_size = 1000, nobody = 0
  integer(int64), parameter :: missing = -1, last = pieces*piece_size
  ! Only image 1's copies of these two are used.
  integer(int64) :: results(pieces)[*]
  integer :: owners(pieces)[*]
  integer :: plan(pieces), passes, piece

  results = missing
  passes = 0
  do
    if (this_image() == 1) call deal()
    call meet()
    plan = owners(:)[1]
    if (all(plan == nobody)) exit
    passes = passes + 1
    do piece = 1, pieces
      if (plan(piece) /= this_image()) cycle
      ! The last image plays the victim, unless it is the only one.
      if (this_image() == max(2, num_images()) .and. piece > pieces/2) fail image
      results(piece)[1] = sum_of_squares(piece)
    end do
    call meet()
  end do

  if (this_image() == 1) then
    print '("sum ", i0, ", passes ", i0, ", failed images ", i0)', sum(results), passes, size(failed_images())
    if (sum(results) /= last*(last + 1)*(2*last + 1)/6) error stop 'recovery: the sum is wrong'
  end if
  ! Image 1 stays until the others have read the last plan.
  call meet()

contains

  !> Without STAT=, a failed image would end the job here. With it, the survivors still wait for each other.
  subroutine meet()
    integer :: status
    sync all (stat=status)
    if (status /= 0 .and. status /= stat_failed_image) error stop 'recovery: SYNC ALL failed'
  end subroutine

  !> One image decides, because two could learn of a failure at different times, and so disagree.
  subroutine deal()
    integer :: piece, image
    owners = nobody
    image = 0
    do piece = 1, pieces
      if (results(piece) /= missing) cycle
      do
        image = modulo(image, num_images()) + 1
        if (image_status(image) /= stat_failed_image) exit
      end do
      owners(piece) = image
    end do
  end subroutine

  pure integer(int64) function sum_of_squares(piece)
    integer, intent(in) :: piece
    integer :: i
    sum_of_squares = sum([(int(i, int64)**2, i=(piece - 1)*piece_size + 1, piece*piece_size)])
  end function

end program
