! A put arrives while its sender computes, and a get that is repeated sees a change, although nothing synchronizes.
! images: 2 3
program polling
  use checks
  implicit none
  integer, volatile :: token[*]
  integer :: seen

  call begin()
  token = 0
  sync all
  if (me == 1) then
    token[2] = 1
    do while (token /= 2)
    end do
    token = 3
  else if (me == 2) then
    do while (token /= 1)
    end do
    seen = token[1]
    token[1] = 2
    do while (seen /= 3)
      seen = token[1]
    end do
  end if
  call finish()
end program
