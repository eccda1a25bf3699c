! For programs that take TEAM_NUMBER from OpenCoarrays' module. It is the intrinsic, so there is nothing to link.
!
! Installing needs no Fortran compiler, because opencoarrays.mod is kept beside this file. It is the output of gfortran
! 14 or earlier, whose format later versions also read, after gunzip. A test checks that it is current.
module opencoarrays
  implicit none
  intrinsic :: team_number
end module
