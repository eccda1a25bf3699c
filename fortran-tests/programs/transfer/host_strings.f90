! Sections of a host's coarray of strings, in a contained procedure, where the compiler may lose their length.
! gfortran: 11-14
program host_strings
  use checks
  implicit none
  character(3) :: words(6)[*], others(6)[*], local(6)

  call begin()
  words = 'ab'//achar(48 + me)
  sync all
  call exchange()
  call finish()

contains

  subroutine exchange()
    local = words(:)[right]
    call check(all(local == 'ab'//achar(48 + right)), 'a get')
    others(1:3)[right] = local(1:3)
    others(4:6)[right] = words(1:5:2)[left]
    sync all
    call check(all(others(1:3) == 'ab'//achar(48 + me)), 'a put')
    call check(all(others(4:6) == 'ab'//achar(49 + modulo(me - 3, n))), 'a copy')
    sync all
    others(:) = words(:)[left]
    call check(all(others == 'ab'//achar(48 + left)), 'a get into a coarray')
  end subroutine

end program
