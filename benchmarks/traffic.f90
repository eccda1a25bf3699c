! Does 1,000 steps of one kind, for `CAF_VERBOSE=1` to count the messages, and prints image 1's memory.
!
!   traffic none | sync_all | co_sum | ring
program traffic
  implicit none
  integer :: box(100)[*], right, step, unit
  character(80) :: chosen, line

  call get_command_argument(1, chosen)
  right = modulo(this_image(), num_images()) + 1
  box = 0
  line = ''
  do step = 1, 1000
    select case (chosen)
    case ('sync_all')
      sync all
    case ('co_sum')
      call co_sum(box)
    case ('ring')
      box(:)[right] = step
      sync all
    end select
  end do
  if (this_image() == 1) then
    open (newunit=unit, file='/proc/self/status', action='read')
    do while (index(line, 'RssAnon') /= 1)
      read (unit, '(a)') line
    end do
    print '(a)', trim(line)
  end if
end program
