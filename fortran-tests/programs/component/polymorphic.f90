! Allocating a polymorphic component on one image disturbs neither its coarray nor the other images.
program polymorphic
  use checks
  implicit none
  type :: base
    integer :: id = 0
  end type
  type :: box
    integer :: tag
    class(base), allocatable :: object
  end type
  type(box), allocatable :: dynamic[:]
  type(box) :: static[*]

  call begin()
  allocate (dynamic[*])
  dynamic%tag = me
  static%tag = -me
  if (me == n) allocate (dynamic%object)
  if (me == 1) allocate (static%object)
  sync all
  call check(dynamic[right]%tag == right .and. static[right]%tag == -right, 'the other components')
  call check(allocated(dynamic%object) .eqv. me == n, 'the polymorphic component')
  call finish()
end program
