! SYNC ALL, SYNC IMAGES and SYNC MEMORY order the puts before them.
! images: 1 3 6 19
program statements
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  integer :: box(0:1)[*], chain[*], round, status, seen
  integer(atomic_int_kind) :: flag[*]
  character(40) :: message

  call begin()
  do round = 1, 200
    box(modulo(round, 2))[right] = round*100 + me
    if (modulo(round, 3) == 0) then
      sync all
    else if (modulo(round, 3) == 1 .or. n < 3) then
      sync images (*)
    else
      sync images ([left, right])
    end if
    call check(box(modulo(round, 2)) == round*100 + left, 'value after a synchronization')
  end do

  ! Each image waits for the one before, so the order carries along the whole chain.
  chain = 0
  sync all
  if (me > 1) sync images (me - 1)
  seen = chain[1]
  chain[1] = 2*seen + 1
  if (me < n) sync images (me + 1)
  sync all
  call check(chain[1] == 2**n - 1, 'a chain of SYNC IMAGES')

  if (me == 1) then
    sync images (*)
  else
    sync images (1)
  end if
  sync images (pack([me], me < 0))
  message = 'untouched'
  status = -1
  sync images (me, stat=status, errmsg=message)
  call check(status == 0 .and. message == 'untouched', 'success leaves ERRMSG alone')

  call atomic_define(flag, 0)
  sync all
  box(0)[right] = -me
  sync memory
  call atomic_define(flag[right], 1)
  do
    call atomic_ref(seen, flag)
    if (seen == 1) exit
  end do
  sync memory
  call check(box(0) == -left, 'ordering built from SYNC MEMORY and an atom')
  call finish()
end program
