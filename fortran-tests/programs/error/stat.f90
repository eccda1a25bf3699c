! With STAT=, the same mistakes give a value and a message, and the job goes on.
program stat_values
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  integer :: a[*], status, x
  real(8), allocatable :: vast(:)[:]
  type(event_type) :: bell[*]
  character(100) :: message
  character(8) :: short

  call begin()
  x = a[n + 1, stat=status]
  call check(status > 0, 'get')
  sync images (n + 1, stat=status, errmsg=message)
  call check(status > 0 .and. index(message, 'is out of range') > 0, 'SYNC IMAGES')
  event post (bell[n + 1], stat=status, errmsg=short)
  call check(status > 0 .and. short == 'EVENT PO', 'a short ERRMSG is filled, and no more')
  call atomic_add(a[n + 1], 1, stat=status)
  call check(status > 0, 'atomic')
  call co_sum(x, result_image=n + 1, stat=status)
  call check(status > 0, 'CO_SUM')
  call check(image_status(n + 1) == stat_stopped_image, 'IMAGE_STATUS')
  allocate (vast(2_int64**45)[*], stat=status, errmsg=message)
  call check(status > 0 .and. .not. allocated(vast) .and. message(1:9) == 'ALLOCATE:', 'ALLOCATE')
  allocate (vast(4)[*], stat=status)
  call check(status == 0 .and. allocated(vast), 'ALLOCATE after one that failed')
  call finish()
end program
