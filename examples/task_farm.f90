! A task farm: image 1 hands out tasks of uneven cost, each to whichever worker is free.
!
! Task t is to count the primes in the t-th stretch of whole numbers. Events order the puts and gets around them, so
! each image waits only for the one that it needs, and there is no SYNC ALL.
program task_farm
  use, intrinsic :: iso_fortran_env, only: event_type
  implicit none
  integer, parameter :: tasks = 100, stretch = 1000, primes_up_to_100000 = 9592
  integer, parameter :: farmer = 1, no_more = 0
  ! On each worker: its task, and the event that says that it has arrived.
  integer :: task[*]
  type(event_type) :: assigned[*]
  ! On the farmer: each worker's answer and the event that goes with it, and one event to sleep on for them all.
  integer, allocatable :: answer(:)[:]
  type(event_type), allocatable :: answered(:)[:]
  type(event_type) :: doorbell[*]

  allocate (answer(num_images())[*], answered(num_images())[*])
  if (this_image() == farmer) then
    call farm()
  else
    call work()
  end if

contains

  subroutine farm()
    integer :: next, busy, worker, primes
    primes = 0
    ! Without workers, the farmer has to do it all.
    if (num_images() == 1) primes = sum([(primes_in(next), next=1, tasks)])

    next = 1
    busy = num_images() - 1
    do while (busy > 0)
      worker = free_worker()
      primes = primes + answer(worker)
      if (next <= tasks) then
        task[worker] = next
        next = next + 1
      else
        task[worker] = no_more
        busy = busy - 1
      end if
      event post (assigned[worker])
    end do

    print '(i0, " primes up to ", i0, ", found by ", i0, " workers")', primes, tasks*stretch, num_images() - 1
    if (primes /= primes_up_to_100000) error stop 'task_farm: a task was lost or done twice'
  end subroutine

  !> EVENT WAIT takes one event, so the doorbell says that some worker has answered, and EVENT_QUERY finds which.
  integer function free_worker() result(worker)
    integer :: posts
    event wait (doorbell)
    worker = farmer
    posts = 0
    do while (posts == 0)
      worker = modulo(worker, num_images()) + 1
      call event_query(answered(worker), posts)
    end do
    ! A query orders nothing. It is this wait that makes the worker's answer safe to read.
    event wait (answered(worker))
  end function

  subroutine work()
    integer :: me, primes
    me = this_image()
    ! The first answer is an empty one, which asks for a task.
    primes = 0
    do
      answer(me)[farmer] = primes
      event post (answered(me)[farmer])
      event post (doorbell[farmer])
      event wait (assigned)
      if (task == no_more) exit
      primes = primes_in(task)
    end do
  end subroutine

  pure integer function primes_in(task) result(primes)
    integer, intent(in) :: task
    integer :: n, divisor
    primes = 0
    candidates: do n = max(2, (task - 1)*stretch + 1), task*stretch
      do divisor = 2, int(sqrt(real(n)))
        if (modulo(n, divisor) == 0) cycle candidates
      end do
      primes = primes + 1
    end do candidates
  end function

end program
