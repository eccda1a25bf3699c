! Mistakes end the job with the image, the statement and the value.
! images: 3
! case: get_image -> 1: image 2: coindexed get: image index 9 is out of range 1 to 3
! case: put_image -> 1: image 2: coindexed put: image index 0 is out of range 1 to 3
! case: get_bounds -> 1: image 2: coindexed get: 4 bytes at offset 48 are out of bounds of a coarray of 40 bytes on image 1
! case: sync_image -> 1: image 2: SYNC IMAGES: image index 9 is out of range
! case: sync_twice -> 1: image 2: SYNC IMAGES: image index 1 is named twice
! case: event_image -> 1: image 2: EVENT POST: image index 9 is out of range
! case: atom_bounds -> 1: image 2: ATOMIC_DEFINE: 4 bytes at offset 48 are out of bounds
! case: unlock -> 1: image 2: UNLOCK: the lock is not locked
! case: lock_twice -> 1: image 2: LOCK: this image already holds the lock
! case: root -> 1: CO_BROADCAST: image index 9 is out of range
! case: stopped -> 1: SYNC ALL: image 2 has stopped
! case: failed -> 1: SYNC ALL: image 2 has failed
! case: deferred -> 1: CO_BROADCAST ... deferred-length component
! case: too_large -> 1: ALLOCATE ... do not fit
program messages
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  type :: note
    character(:), allocatable :: text
  end type
  type(note) :: memo
  integer :: a(10)[*], nine, x
  real(8), allocatable :: vast(:)[:]
  type(event_type) :: bell[*]
  type(lock_type) :: latch[*]

  call begin()
  nine = 3*n
  if (chosen() == 'root') call co_broadcast(x, nine)
  memo%text = 'abc'
  if (chosen() == 'deferred') call co_broadcast(memo, 1)
  if (chosen() == 'too_large') allocate (vast(2_int64**45)[*])
  if (me == 2) then
    select case (chosen())
    case ('get_image'); print *, a(1)[nine]
    case ('put_image'); a(1)[nine - 9] = 1
    case ('get_bounds'); print *, a(nine + 4)[1]
    case ('sync_image'); sync images (nine)
    case ('sync_twice'); sync images ([1, nine - 8])
    case ('event_image'); event post (bell[nine])
    case ('atom_bounds'); call atomic_define(a(nine + 4)[1], 1)
    case ('unlock'); unlock (latch[1])
    case ('lock_twice'); lock (latch[1]); lock (latch[1])
    case ('stopped'); stop
    case ('failed'); fail image
    end select
  end if
  sync all
end program
