! Prints the private memory of image 1, in KiB.
program footprint
  use checks
  implicit none
  call begin()
  sync all
  if (me == 1) print '(i0)', status_kib('RssAnon:')
end program
