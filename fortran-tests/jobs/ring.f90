! Passes values round a ring, and prints the number of images.
program ring
  use checks
  implicit none
  type :: box
    integer, allocatable :: v(:)
  end type
  type(box) :: held[*]
  integer :: total
  character(60) :: message

  call begin()
  held%v = [me, -me]
  sync all
  total = held[right]%v(1)
  call check(total == right, 'get')
  call co_sum(total)
  call check(total == n*(n + 1)/2, 'CO_SUM')
  ! Compilers pass ERRMSG= in two ways, so this needs the runtime to know which one built the program.
  sync images (n + 1, stat=total, errmsg=message)
  call check(index(message, 'out of range') > 0, 'ERRMSG=')
  if (me == 1) print '(i0, " images")', n
  call finish()
end program
