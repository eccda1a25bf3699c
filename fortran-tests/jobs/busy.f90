! Images print their process numbers, and exchange data until a file named `enough` appears or one of them fails.
program busy
  use checks
  implicit none
  integer :: box(2000)[*], round, status
  logical :: enough

  call begin()
  call print_pid()
  do round = 1, huge(round) - 1
    box(:)[right] = round
    inquire (file='enough', exist=enough)
    call co_broadcast(enough, 1, stat=status)
    if (status /= 0) exit
    call check(all(box == round), 'put')
    sync all (stat=status)
    if (enough .or. status /= 0) exit
  end do
  sync all (stat=status)
  if (me == 1) print '(a, *(1x, i0))', 'failed:', failed_images()
  sync all (stat=status)
end program
