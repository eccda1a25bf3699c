! CO_BROADCAST looks into a one-element array near the stack, in case it wraps a string, but not past its mapping's end.
! images: 1 3
! flags: -fopenmp
program mapping_edge
  use checks
  use, intrinsic :: iso_c_binding
  use omp_lib
  implicit none
  interface
    type(c_ptr) function mmap(address, bytes, protection, flags, file, offset) bind(c)
      import
      integer(c_size_t), value :: address, bytes, offset
      integer(c_int), value :: protection, flags, file
    end function
    integer(c_int) function mprotect(address, bytes, protection) bind(c)
      import
      type(c_ptr), value :: address
      integer(c_size_t), value :: bytes
      integer(c_int), value :: protection
    end function
  end interface
  integer(c_size_t), parameter :: half = 2**16, anywhere = 0
  integer(c_int), parameter :: read_write = 3, private_anonymous = 34
  integer(8), pointer :: words(:)

  call begin()
  ! The thread's stack is mapped next, and so lies just below this.
  call c_f_pointer(mmap(anywhere, 256*half, read_write, private_anonymous, -1, 0_c_size_t), words, [half/4])
  call check(mprotect(c_loc(words(half/8 + 1)), half, 0) == 0, 'closing the second half')
  words(half/8) = me
  !$omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) call co_broadcast(words(half/8:half/8), n)
  !$omp end parallel
  call check(words(half/8) == n, 'the last word of a mapping')
  call finish()
end program
