! Subroutine NAME: a transfer of real(8) in several dimensions. INNER(F) applies F to every dimension but the last.
subroutine NAME()
  real(real64), allocatable :: near(INNER(WHOLE),:)
  real(real64), allocatable :: far_source(INNER(WHOLE),:)[:], far_sink(INNER(WHOLE),:)[:]
  allocate (near(INNER(EXACT),m))
  allocate (far_source(INNER(ROOM),m+1)[*])
  allocate (far_sink(INNER(ROOM),m+1)[*])
  call fill_box(near, far_source, far_sink)
  select case (trim(operation)//' '//layout)
  case ('put box')
    do while (again())
      far_sink(INNER(RUN),1:m)[right] = near
      sync memory
    end do
  case ('get box')
    do while (again())
      near(INNER(WHOLE),:) = far_source(INNER(RUN),1:m)[right]
      sync memory
    end do
  case ('copy box')
    do while (again())
      far_sink(INNER(RUN),1:m)[right] = &
        far_source(INNER(RUN),1:m)[left]
      sync memory
    end do
  case ('put back')
    do while (again())
      far_sink(INNER(BACK),m:1:-1)[right] = near
      sync memory
    end do
  case ('get pick')
    do while (again())
      near(INNER(WHOLE),:) = far_source(INNER(RUN),picks)[right]
      sync memory
    end do
  case default
    call no_such_row()
  end select
  sync all
  call check_box(near, far_sink)
  deallocate (far_source, far_sink)
end subroutine
#undef NAME
#undef INNER
