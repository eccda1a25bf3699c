! DEALLOCATE of a pointer component frees its present target, not the one that it was allocated with.
program stale_token
  use checks
  implicit none
  type :: history
    integer, pointer :: current => null(), old => null()
  end type
  type(history), save :: q[*]
  integer, pointer :: fresh, kept, other

  call begin()
  allocate (q%current, source=11)
  q%old => q%current
  allocate (fresh)
  q%current => fresh
  deallocate (q%current)
  kept => q%old
  nullify (q%old)
  sync all
  allocate (other, source=99)
  call check_apart(kept, other)
  call finish()

contains

  subroutine check_apart(a, b)
    integer, pointer, volatile :: a, b
    call check(a == 11 .and. b == 99, 'the old target is still there')
  end subroutine

end program
