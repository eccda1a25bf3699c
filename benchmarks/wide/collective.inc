! A collective on an array of ELEMENT. MAKE(k) is one for the integer k.
! SUMS, ORDERED and OPERATION say what it supports.
! Sums are timed on zeros, which never overflow. The last round has fresh data, and is checked.
#define REPEATED(statement) do while (again()); if (row%last_round) x(:) = fresh; statement; end do
block
  ELEMENT, allocatable :: x(:), fresh(:)
  ELEMENT :: wanted, item
  row%bytes = int(n, int64)*(storage_size(item)/8)
  allocate (x(last), fresh(last))
  do i = 1, last; fresh(i) = MAKE(pattern(row%me, i)); end do
  item = MAKE(0)
  x(:) = item
  if (.not. adds) x(:) = fresh

  select case (trim(operation)//merge(' root', '     ', rooted))
  case ('co_broadcast')
    REPEATED(call co_broadcast(x(1:last:step), root))
#ifdef SUMS
  case ('co_sum')
    REPEATED(call co_sum(x(1:last:step)))
  case ('co_sum root')
    REPEATED(call co_sum(x(1:last:step), result_image=root))
#endif
#ifdef ORDERED
  case ('co_min')
    REPEATED(call co_min(x(1:last:step)))
  case ('co_min root')
    REPEATED(call co_min(x(1:last:step), result_image=root))
  case ('co_max')
    REPEATED(call co_max(x(1:last:step)))
  case ('co_max root')
    REPEATED(call co_max(x(1:last:step), result_image=root))
#endif
#ifdef OPERATION
  case ('co_reduce')
    REPEATED(call co_reduce(x(1:last:step), OPERATION))
  case ('co_reduce root')
    REPEATED(call co_reduce(x(1:last:step), OPERATION, result_image=root))
#endif
  case default
    call no_such_row()
  end select

  do i = 1, merge(0, last, rooted .and. row%me /= root)
    wanted = MAKE(pattern(root, i))
    do image = 1, root - 1
      item = MAKE(pattern(image, i))
#ifdef OPERATION
      if (adds) wanted = OPERATION(wanted, item)
#elif defined SUMS
      if (adds) wanted = wanted + item
#endif
#ifdef ORDERED
      if (is_min) wanted = min(wanted, item)
      if (is_max) wanted = max(wanted, item)
#endif
    end do
    if (modulo(i - 1, step) /= 0) wanted = fresh(i)
    if (x(i) /= wanted) errors = errors + 1
  end do
end block
#undef REPEATED
#undef ELEMENT
#undef OPERATION
