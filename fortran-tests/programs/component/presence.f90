! ALLOCATED of a component on another image, for each form of coarray. Only even images allocate.
! also: CAF_HEAP=private
program presence
  use checks
  implicit none
  type :: inner
    integer, allocatable :: v(:)
  end type
  type :: outer
    integer, allocatable :: c(:)
    real, allocatable :: s
    type(inner), allocatable :: nested(:)
  end type
  type(outer) :: scalar[*], fixed(3)[*], single(1)[*]
  type(outer), allocatable :: dynamic[:], many(:)[:]
  logical :: want

  call begin()
  call check(.not. allocated(dynamic) .and. .not. allocated(many), 'coarrays that are not allocated')
  allocate (dynamic[*], many(-1:2)[*])
  call check(allocated(dynamic) .and. allocated(many), 'coarrays that are allocated')
  allocate (dynamic%nested(2))
  if (modulo(me, 2) == 0) then
    allocate (scalar%c(1), scalar%s, fixed(2)%c(0), single(1)%c(3), dynamic%nested(2)%v(4), many(0)%c(2))
  end if
  sync all
  want = modulo(right, 2) == 0
  call check(allocated(scalar[right]%c) .eqv. want, 'array of a static scalar')
  call check(allocated(scalar[right]%s) .eqv. want, 'scalar of a static scalar')
  call check(allocated(fixed(2)[right]%c) .eqv. want, 'empty array of a static array')
  call check(.not. allocated(fixed(3)[right]%c), 'another element')
  call check(allocated(single(1)[right]%c) .eqv. want, 'a static array of one element')
  call check(allocated(dynamic[right]%nested(2)%v) .eqv. want, 'nested')
  call check(allocated(many(0)[right]%c) .eqv. want, 'element of an allocatable array')
  call finish()
end program
