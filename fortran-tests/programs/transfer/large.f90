! images: 1 3
! Transfers of every size class, from a word to beyond the caches, and at odd alignments.
program large
  use checks
  implicit none
  integer(1), allocatable :: bytes(:)[:], local(:)
  integer, parameter :: most = 40000003
  integer :: length, i

  call begin()
  allocate (bytes(most + 8)[*], local(most))
  length = 1
  do while (length <= most)
    bytes(1:length + 8) = -1_1
    do i = 1, length
      local(i) = int(modulo(i + me, 127), 1)
    end do
    sync all
    bytes(4:length + 3)[right] = local(1:length)
    local(1:length) = -2_1
    sync all
    call check(all(bytes(1:3) == -1) .and. all(bytes(length + 4:length + 8) == -1), 'neighbouring bytes')
    local(1:length) = bytes(4:length + 3)[right]
    do i = 1, length
      if (local(i) /= modulo(i + me, 127)) call check(.false., 'round trip')
    end do
    sync all
    if (length == most) exit
    length = min(most, 5*length + 2)
  end do
  call finish()
end program
