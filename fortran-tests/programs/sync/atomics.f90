! Every atomic subroutine, with all images at one atom.
program atomics
  use checks
  use, intrinsic :: iso_fortran_env
  implicit none
  integer(atomic_int_kind) :: atoms(4)[*], old, total
  logical(atomic_logical_kind) :: claimed[*], was
  integer :: i, winners

  call begin()
  atoms = [0, 0, -1, 0]
  call atomic_define(claimed, .false.)
  sync all
  total = 0
  do i = 1, 300
    call atomic_fetch_add(atoms(1)[n], 1, old)
    total = total + old
  end do
  call atomic_or(atoms(2)[1], ibset(0, modulo(me, 30)))
  call atomic_fetch_and(atoms(3)[1], ibclr(-1, modulo(me, 30)), old)
  call atomic_xor(atoms(4)[right], 5)
  call atomic_fetch_xor(atoms(4)[right], 6, old)
  call check(old == 5, 'ATOMIC_FETCH_XOR gives the old value')
  call atomic_cas(claimed[1], was, .false., .true.)
  winners = merge(0, 1, was)
  call co_sum(winners)
  call co_sum(total)
  sync all
  call check(winners == 1, 'one image wins ATOMIC_CAS')
  call check(total == 150*n*(300*n - 1), 'every count was fetched once')
  call atomic_ref(old, atoms(2)[1])
  call check(popcnt(old) == min(n, 30), 'ATOMIC_OR')
  call atomic_ref(total, atoms(3)[1])
  call check(total == not(old), 'ATOMIC_FETCH_AND')
  call check(atoms(4) == 3, 'ATOMIC_XOR')
  call finish()
end program
