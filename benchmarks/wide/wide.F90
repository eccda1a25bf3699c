! The wide benchmark: see docs/wide-benchmark.md.
!
!   wide ROW...     prints "ROW nanoseconds bytes", "ROW wrong" or "ROW absent" as each row ends
!
! With C_ROWS defined, the rows are those of c_rows.c, timed and judged by the same harness.
program wide
  use harness
#ifndef C_ROWS
  use collectives
  use synchronization
  use transfers
#endif
  implicit none
  interface
    subroutine c_row() bind(c)
    end subroutine
  end interface
  character(80) :: name
  integer :: argument

  do argument = 1, command_argument_count()
    call get_command_argument(argument, name)
    call begin_row(name)
#ifdef C_ROWS
    call c_row()
#else
    select case (operation)
    case ('put', 'get', 'copy')
      call transfer_row()
    case ('co_sum', 'co_min', 'co_max', 'co_reduce', 'co_broadcast')
      call collective_row()
    case default
      call synchronization_row()
    end select
#endif
    call end_row(name)
  end do
end program
