! Every image writes to all others at once, so that each pair opens its connection from both ends.
program first_contact
  use checks
  implicit none
  integer, allocatable :: greetings(:)[:]
  integer :: image

  call begin()
  allocate (greetings(num_images())[*])
  do image = 1, num_images()
    greetings(me)[image] = me
  end do
  sync all
  call check(all(greetings == [(image, image=1, num_images())]), 'greetings')
  call finish()
end program
