! Elements that are not numbers, and operations for CO_REDUCE.
module elements
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none

  type :: particle
    real(real64) :: x, v
    integer :: id, cell
  end type

  interface operator(/=)
    module procedure particles_differ
  end interface

contains

  pure type(particle) function new_particle(k)
    integer, intent(in) :: k
    new_particle = particle(k, 2*k, 3*k, 4*k)
  end function

  pure logical function particles_differ(a, b)
    type(particle), intent(in) :: a, b
    particles_differ = a%x /= b%x .or. a%v /= b%v .or. a%id /= b%id .or. a%cell /= b%cell
  end function

  pure function word(k, length)
    integer, intent(in) :: k, length
    character(length) :: word
    word = repeat(achar(iachar('0') + k), length)
  end function

  pure integer function add_integers(a, b)
    integer, intent(in) :: a, b
    add_integers = a + b
  end function

  pure real(real64) function add_reals(a, b)
    real(real64), intent(in) :: a, b
    add_reals = a + b
  end function

  pure type(particle) function add_particles(a, b)
    type(particle), intent(in) :: a, b
    add_particles = particle(a%x + b%x, a%v + b%v, a%id + b%id, a%cell + b%cell)
  end function

end module
