! images: 2 3 6
! Image 1 receives all of standard input (stdin_first_image.stdin), then end of file, while the others wait.
program stdin_first_image
  use iso_fortran_env, only: input_unit, iostat_end
  implicit none
  integer :: lines, value, ios
  character(len=16) :: title

  lines = 0
  title = ''
  sync all
  if (this_image() == 1) then
    read (input_unit, '(a)', iostat=ios) title
    if (ios /= 0) error stop 'image 1 has no standard input'
    do
      read (input_unit, *, iostat=ios) value
      if (ios /= 0) exit
      lines = lines + 1
      if (value /= lines*lines) error stop 'input was lost or reordered'
    end do
    if (ios /= iostat_end) error stop 'expected end of file'
  end if
  call co_broadcast(lines, 1)
  call co_broadcast(title, 1)
  if (title /= 'squares' .or. lines /= 1500) error stop 'input was cut short'
  sync all
  if (this_image() == 1) print '(a)', 'ok'
end program
