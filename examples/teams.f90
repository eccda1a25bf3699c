! Two teams compute pi at the same time, each by its own integral, and then compare their answers.
!
! Inside CHANGE TEAM, image numbers, SYNC ALL and collectives concern the team alone. So `integral`, which is written
! as if it had the whole job to itself, runs unchanged on a part of it.
program teams
  use, intrinsic :: iso_fortran_env, only: real64, team_type
  implicit none
  integer, parameter :: arctangent = 1, arcsine = 2
  character(*), parameter :: names(2) = ['arctangent', 'arcsine   ']
  type(team_type) :: team
  real(real64) :: pi[*], theirs
  integer :: members[*], method, size

  ! Images that give the same number join the same team: here the odd ones, and the even ones.
  method = merge(arctangent, arcsine, modulo(this_image(), 2) == 1)
  form team (method, team)
  change team (team)
    pi = integral(team_number())
    members = num_images()
  end team

  ! END TEAM waits only for this image's own team.
  sync all
  if (this_image() == 1) then
    ! The first numbers are back, so image 1 speaks for team 1, and image 2, if there is one, for team 2.
    do method = 1, min(2, num_images())
      theirs = pi[method]
      size = members[method]
      print '(a, ": pi = ", f10.8, " from a team of ", i0)', trim(names(method)), theirs, size
      if (abs(theirs - acos(-1.0_real64)) > 1e-9_real64) error stop 'teams: that is not pi'
    end do
  end if

contains

  !> The midpoint rule from 0 to 1, with the points dealt out among the images.
  real(real64) function integral(method) result(total)
    integer, intent(in) :: method
    integer, parameter :: points = 100000
    real(real64) :: x
    integer :: i
    total = 0
    do i = this_image(), points, num_images()
      x = (i - 0.5_real64)/points
      if (method == arctangent) then
        total = total + 4/(1 + x**2)
      else
        total = total + 6/sqrt(4 - x**2)
      end if
    end do
    call co_sum(total)
    total = total/points
  end function

end program
