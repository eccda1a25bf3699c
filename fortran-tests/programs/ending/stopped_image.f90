! Statements that need an image which has stopped say so through STAT=, and its data stays readable.
! images: 2 3 11
program stopped_image
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  integer :: owner[*], status, x, large(9000)
  integer, allocatable :: kept(:)[:], late(:)[:]
  character(60) :: message

  call begin()
  owner = me
  allocate (kept(3)[*], source=me)
  if (me == n) stop
  message = ''
  sync all (stat=status, errmsg=message)
  call check(status == stat_stopped_image .and. index(message, 'has stopped') > 0, 'SYNC ALL')
  sync images (n, stat=status)
  call check(status == stat_stopped_image, 'SYNC IMAGES')
  call co_sum(x, stat=status)
  call check(status == stat_stopped_image, 'CO_SUM')
  call co_broadcast(large, 1, stat=status)
  call check(status == stat_stopped_image, 'CO_BROADCAST')
  allocate (late(3)[*], stat=status)
  call check(status == stat_stopped_image, 'ALLOCATE')
  call check(image_status(n) == stat_stopped_image, 'IMAGE_STATUS')
  call check(any(stopped_images() == n) .and. size(failed_images()) == 0, 'STOPPED_IMAGES')
  call check(owner[n] == n .and. kept(3)[n] == n, 'data of the stopped image')
  if (me == 1) print '(a)', 'ok'
end program
