! SYNC statements, locks, CRITICAL, events and atomics. Unless a row says otherwise, all images contend for image 1.
module synchronization
  use harness
  implicit none
  private
  public :: synchronization_row

contains

  subroutine synchronization_row()
    type(event_type), save :: bell[*]
    type(lock_type), save :: latch[*]
    integer(atomic_int_kind), save :: atom[*]
    ! Only the first is used: see `padded` in transfers.F90.
    integer, save :: tally(4)[*]
    integer, allocatable :: neighbours(:)
    integer(atomic_int_kind) :: seen, guess
    integer :: right, k
    right = row%right
    tally = 0
    call atomic_define(atom, 0)

    select case (trim(operation)//' '//layout)
    case ('sync all')
      do while (again())
        if (row%last_round) tally(1)[right] = row%me
        sync all
      end do
      call check(tally(1) == row%left)
    case ('sync star')
      do while (again())
        if (row%last_round) tally(1)[right] = row%me
        sync images (*)
      end do
      call check(tally(1) == row%left)
    case ('sync ring')
      allocate (neighbours, source=pack([row%left, right], [.true., right /= row%left]))
      do while (again())
        if (row%last_round) tally(1)[right] = row%me
        sync images (neighbours)
      end do
      call check(tally(1) == row%left)
    case ('event ring')
      do while (again())
        if (row%last_round) tally(1)[right] = row%me
        event post (bell[right])
        event wait (bell)
      end do
      call check(tally(1) == row%left)
    case ('event gather')
      do while (again())
        event post (bell[1])
        if (row%me == 1) event wait (bell, until_count=row%images)
      end do
      sync all
      call event_query(bell, k)
      call check(k == 0)
    case ('lock count')
      do while (again())
        lock (latch[1])
        k = tally(1)[1]
        tally(1)[1] = k + 1
        unlock (latch[1])
      end do
      sync all
      call check_total(tally(1))
    case ('critical count')
      do while (again())
        critical
          k = tally(1)[1]
          tally(1)[1] = k + 1
        end critical
      end do
      sync all
      call check_total(tally(1))
    case ('atomic add')
      do while (again())
        call atomic_add(atom[1], 1)
      end do
    case ('atomic fetch')
      do while (again())
        call atomic_fetch_add(atom[1], 1, seen)
      end do
    case ('atomic cas')
      seen = 0
      do while (again())
        do
          guess = seen
          call atomic_cas(atom[1], seen, guess, guess + 1)
          if (seen == guess) exit
        end do
        seen = seen + 1
      end do
    case default
      call no_such_row()
    end select

    sync all
    if (operation == 'atomic') then
      call atomic_ref(seen, atom)
      call check_total(seen)
    end if
  end subroutine

end module
