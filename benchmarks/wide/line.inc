! Subroutine NAME: a transfer of rank 1, from elements of type FROM to elements of type TO (by default the same).
! MAKE(k) is a FROM for the integer k. DIFFER is the inequality. ALL_LAYOUTS adds `each` and `pick`.
#define TIMED(statement) do while (again()); statement; sync memory; end do
#define TIMED_SWEEP(statement) do while (again()); do i = 1, n; statement; end do; sync memory; end do
#ifndef TO
#define TO FROM
#endif
#ifndef DIFFER
#define DIFFER /=
#endif
subroutine NAME()
  FROM, allocatable :: source(:), far_source(:)[:]
  TO, allocatable :: sink(:), far_sink(:)[:]
  FROM :: item
  TO :: wanted, blank
  integer :: errors, i, k
  row%bytes = int(n, int64)*(storage_size(wanted)/8)
  allocate (source(merge(n, 1, put)), far_source(merge(1, span, put))[*])
  allocate (sink(merge(n, 1, get)), far_sink(merge(1, span, get))[*])
  do i = 1, size(source); source(i) = MAKE(pattern(row%me, i)); end do
  do i = 1, size(far_source); far_source(i) = MAKE(pattern(row%me, i)); end do
  item = MAKE(0)
  blank = item
  sink(:) = blank
  far_sink(:) = blank

  select case (trim(operation)//' '//layout)
  case ('put flat')
    TIMED(far_sink(1:n)[right] = source(1:n))
  case ('get flat')
    TIMED(sink(1:n) = far_source(1:n)[right])
  case ('copy flat')
    TIMED(far_sink(1:n)[right] = far_source(1:n)[left])
  case ('put step', 'put back')
    TIMED(far_sink(first:last:step)[right] = source(1:n))
  case ('get step', 'get back')
    TIMED(sink(1:n) = far_source(first:last:step)[right])
#ifdef ALL_LAYOUTS
  case ('copy step', 'copy back')
    TIMED(far_sink(first:last:step)[right] = far_source(first:last:step)[left])
  case ('put each')
    TIMED_SWEEP(far_sink(i)[right] = source(i))
  case ('get each')
    TIMED_SWEEP(sink(i) = far_source(i)[right])
  case ('copy each')
    TIMED_SWEEP(far_sink(i)[right] = far_source(i)[left])
  case ('put pick')
    TIMED(far_sink(picks)[right] = source(1:n))
  case ('get pick')
    TIMED(sink(1:n) = far_source(picks)[right])
  case ('copy pick')
    TIMED(far_sink(picks)[right] = far_source(picks)[left])
#endif
  case default
    call no_such_row()
  end select
  sync all

  ! Each element that should have arrived is cleared, so whatever is left was written in the wrong place.
  errors = 0
  if (.not. get) then
    do i = 1, n
      k = pattern(origin, merge(i, place(i), put))
      item = MAKE(k)
      wanted = item
      k = place(i)
      if (far_sink(k) DIFFER wanted) errors = errors + 1
      far_sink(k) = blank
    end do
    do i = 1, span
      if (far_sink(i) DIFFER blank) errors = errors + 1
    end do
  else
    do i = 1, n
      item = MAKE(pattern(origin, place(i)))
      wanted = item
      if (sink(i) DIFFER wanted) errors = errors + 1
    end do
  end if
  deallocate (far_source, far_sink)
  call check(errors == 0)
end subroutine
#undef NAME
#undef FROM
#undef TO
#undef DIFFER
#undef ALL_LAYOUTS
