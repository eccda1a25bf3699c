! A mismatch among images that share a host gives the true sizes and root, also when the root is on another.
! images: 5
! flags: -O0
! case: sizes -> 1: CO_BROADCAST of 40 bytes of real(4) with image 5 as its root
program distant_root
  use checks
  implicit none
  real :: x(11)

  call begin()
  x = 0
  call co_broadcast(x(1:merge(11, 10, me == 2)), n)
  sync all
end program
