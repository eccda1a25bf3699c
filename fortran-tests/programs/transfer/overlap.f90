! An assignment whose two sides overlap acts as if the right side were read first.
program overlap
  use checks
  implicit none
  integer, allocatable :: a(:)[:]
  integer :: want(5000), i

  call begin()
  allocate (a(5000)[*])
  call reset()
  a(2:5000)[me] = a(1:4999)
  want(2:5000) = want(1:4999)
  call check(all(a == want), 'put that shifts up')
  call reset()
  a(1:4999)[me] = a(2:5000)
  want(1:4999) = want(2:5000)
  call check(all(a == want), 'put that shifts down')
  call reset()
  a(5000:1:-1)[me] = a(1:5000)
  want = want(5000:1:-1)
  call check(all(a == want), 'put that reverses')
  call reset()
  a(3:4999:2)[right] = a(1:4997:2)[right]
  sync all
  want(3:4999:2) = want(1:4997:2)
  call check(all(a == want), 'copy within another image')
  call finish()

contains

  subroutine reset()
    want = [(10000*me + i, i=1, 5000)]
    a(:) = want
    sync all
  end subroutine

end program
