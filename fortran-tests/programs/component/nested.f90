! Ragged arrays of types within arrays of types, with gets, puts and copies of sections, and conversion.
! also: CAF_HEAP=private
! also: CAF_HEAP=private CAF_PRIVATE_ACCESS=owner
program nested
  use checks
  implicit none
  type :: leaf
    real(8), allocatable :: m(:,:)
    integer :: fixed(4)
  end type
  type :: branch
    type(leaf), allocatable :: leaves(:)
    type(leaf), allocatable :: one
  end type
  type(branch), allocatable :: tree(:)[:]
  real(8), allocatable :: got(:,:)
  integer :: whole(3), picks(3), i, j, k, round, before

  call begin()
  do round = 1, 30
    if (round == 4) before = heap_kib()
    allocate (tree(2)[*])
    allocate (tree(2)%leaves(me + 1), tree(1)%one)
    allocate (tree(1)%one%m(300, 300), source=1d0*me)
    do k = 1, me + 1
      allocate (tree(2)%leaves(k)%m(0:k + 2, -1:3000))
      tree(2)%leaves(k)%m(:, :) = reshape([((value(me, i, j), i=0, k + 2), j=-1, 3000)], [k + 3, 3002])
      tree(2)%leaves(k)%fixed = [1, 2, 3, 4]*me
    end do
    sync all
    k = right + 1
    got = tree(2)[right]%leaves(k)%m
    call check(all(shape(got) == [k + 3, 3002]), 'the shape of a whole component')
    call check(nint(sum(got) - sum([((value(right, i, j), i=0, k + 2), j=-1, 3000)])) == 0, 'its values')
    whole = nint(tree(2)[right]%leaves(1)%m(3, 7:1:-3))
    call check(all(whole == nint([(value(right, 3, j), j=7, 1, -3)])), 'a reversed row')
    picks = [2, 0, 3]
    whole = nint(tree(2)[right]%leaves(1)%m(picks, 5))
    call check(all(whole == nint([(value(right, picks(i), 5), i=1, 3)])), 'a vector subscript')
    call check(tree(2)[right]%leaves(k)%fixed(3) == 3*right, 'a fixed array inside')
    call check(nint(tree(1)[right]%one%m(300, 300)) == right, 'through a scalar component')
    sync all
    tree(2)[right]%leaves(1)%m(1:3, 0) = [me, me, me]
    tree(2)[right]%leaves(2)%m(0, 1:5) = tree(1)[left]%one%m(1:5, 2)
    sync all
    call check(all(nint(tree(2)%leaves(1)%m(1:3, 0)) == left), 'a put that converts')
    call check(all(nint(tree(2)%leaves(2)%m(0, 1:5)) == modulo(left - 2, n) + 1), 'a copy between other images')
    deallocate (tree)
  end do
  call check_no_growth(before)
  call finish()

contains

  pure real(8) function value(image, i, j)
    integer, intent(in) :: image, i, j
    value = 100000*image + 10*j + i
  end function

end program
