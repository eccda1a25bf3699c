! Sums a COMPLEX(10) whose padding makes it look like a COMPLEX(16), and whose last x87 value is zero.
program wide_complex
  implicit none
  complex(10) :: z
  integer(8) :: bits(4)
  equivalence (z, bits)

  bits = int(z'3fff555555555555', 8)
  z = cmplx(this_image(), 0, 10)
  call co_sum(z)
  if (abs(z - num_images()*(num_images() + 1)/2) > 0.1) error stop 'wrong sum'
  if (this_image() == 1) print '(a)', 'ok'
end program
