! Threads allocate, and get and put through coarrays and components, all at once.
! flags: -fopenmp
! images: 1 3
! also: CAF_HEAP=private CAF_PRIVATE_ACCESS=owner
program threads
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  integer, parameter :: length = 2000
  type :: box
    integer, allocatable :: c(:)
  end type
  type(box), save :: q[*]
  integer, save :: inbox(length)[*]
  integer(atomic_int_kind), save :: visits[*] = 0
  integer :: i

  call begin()
  q%c = [(10000*me + i, i=1, length)]
  sync all
  !$omp parallel do num_threads(4) schedule(static, 3)
  do i = 1, length
    call visit(i, q, inbox)
  end do
  sync all
  call check(all(inbox == [(10000*me + i, i=1, length)]), 'values got and put back by threads')
  call check(visits == length, 'atomics from threads')
  call finish()

contains

  ! gfortran 15 and 16 keep subscripts in a variable beside the coarray. With a dummy, each thread has its own.
  recursive subroutine visit(i, q, inbox)
    integer, intent(in) :: i
    type(box), intent(in) :: q[*]
    integer, intent(inout) :: inbox(length)[*]
    integer, allocatable :: scratch(:)
    allocate (scratch(i))
    scratch(i) = q[right]%c(i)
    inbox(i)[right] = scratch(i)
    call atomic_add(visits[right], 1)
  end subroutine

end program
