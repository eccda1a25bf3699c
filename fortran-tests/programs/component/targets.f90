! Pointers to strided sections of heap, static and stack arrays, reached while their owner computes.
! also: CAF_PRIVATE_ACCESS=owner
! images: 2 3 6
program targets
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  type :: view
    integer, pointer :: v(:) => null()
  end type
  type(view) :: window[*]
  integer, target, save :: static(3, 400)
  integer, allocatable, target :: heap(:,:)
  integer(atomic_int_kind), volatile :: done[*]

  call begin()
  allocate (heap(3, 400))
  call expose(heap, 'heap')
  call expose(static, 'static')
  call on_stack()
  call finish()

contains

  recursive subroutine on_stack()
    integer, target :: local(3, 400)
    call expose(local, 'stack')
  end subroutine

  subroutine expose(array, kind)
    integer, target, intent(out) :: array(:,:)
    character(*), intent(in) :: kind
    integer :: got(200), i
    array = reshape([(10000*me + i, i=1, 1200)], [3, 400])
    window%v => array(2, 400:1:-2)
    done = 0
    sync all
    if (me == 1) then
      ! Makes no call to the runtime until its neighbour has finished.
      do while (done == 0)
      end do
    end if
    got = window[right]%v(1:200)
    call check(all(got == [(10000*right + 1205 - 6*i, i=1, 200)]), 'get from '//kind)
    call check(window[right]%v(200) == 10000*right + 5, 'scalar get from '//kind)
    window[right]%v(1:199:2) = -got(1:100)
    window[right]%v(2) = 0
    if (right == 1) call atomic_define(done[1], 1)
    sync all
    call check(array(2, 400) == -10000*me - 1199 .and. array(2, 398) == 0, 'put to '//kind)
    call check(count(array <= 0) == 101, 'a put to '//kind//' writes nothing else')
  end subroutine

end program
