! A forked child cannot harm its parent, and commands run with and without WAIT.
! images: 1 3
program children
  use checks
  use, intrinsic :: iso_c_binding
  implicit none
  interface
    integer(c_int) function fork() bind(c)
      import
    end function
    integer(c_int) function waitpid(pid, status, options) bind(c)
      import
      integer(c_int), value :: pid, options
      integer(c_int) :: status
    end function
  end interface
  integer, allocatable :: shared(:)[:], heap(:)
  integer :: child, status
  character(20) :: name
  logical :: exists

  call begin()
  allocate (shared(1000)[*], heap(2000000), source=me)
  child = fork()
  if (child == 0) then
    status = merge(7, 1, all(heap == me) .and. all(shared == me))
    shared = -1
    heap = -1
    deallocate (heap)
    allocate (heap(500), source=-2)
    call exit(status)
  end if
  call check(waitpid(child, status, 0) == child, 'waiting for the child')
  call check(status == 7*256, 'the child sees its parent''s data')
  sync all
  call check(all(heap == me) .and. shared(1000)[right] == right, 'data after the child has written its copy')

  call execute_command_line('exit 3', exitstat=status)
  call check(status == 3, 'EXECUTE_COMMAND_LINE')
  write (name, '("made-", i0, "-", i0)') me, getpid()
  call execute_command_line('touch '//name, wait=.false.)
  exists = .false.
  do while (.not. exists)
    inquire (file=name, exist=exists)
  end do
  call check(all(heap == me), 'data after a command')
  call finish()
end program
