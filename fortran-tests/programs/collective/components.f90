! also: CAF_HEAP=private
! CO_BROADCAST of a type with allocatable components gives each image its own copy of everything in it.
program broadcast_components
  use checks
  implicit none
  type :: mesh
    integer :: cells
    real, allocatable :: x(:)
    character(3) :: unit
  end type
  type :: level
    type(mesh) :: fine, coarse
    integer, allocatable :: number
  end type
  type :: model
    character(200) :: title
#if __GNUC__ >= 13
    character(5), allocatable :: author
#else
    character(5) :: author
#endif
    type(level) :: top
    character(4) :: tags(1)
  end type
  integer :: source

  call begin()
  do source = 1, n
    call share(source)
  end do
  call finish()

contains

  subroutine fill(m, image)
    type(model), intent(out) :: m
    integer, intent(in) :: image
    integer :: i
    m%title = repeat(achar(64 + image), 199)
    allocate (m%top%number, m%top%fine%x(900), m%top%coarse%x(0:2))
#if __GNUC__ >= 13
    allocate (m%author)
#endif
    m%author = 'by '//achar(64 + image)
    m%tags = achar(96 + image)
    m%top%number = image
    m%top%fine%cells = 10*image
    m%top%fine%x(:) = [(real(i*image), i=1, 900)]
    m%top%fine%unit = 'm'//achar(48 + image)
    m%top%coarse%x(:) = real(-image)
  end subroutine

  subroutine share(source)
    integer, intent(in) :: source
    type(model) :: m, wanted
    call fill(m, me)
    call fill(wanted, source)
    call co_broadcast(m, source)
    ! Another image that shared these would see the change.
    if (me == source) then
      m%top%fine%x(:) = 0
      m%top%number = 0
    end if
    sync all
    call check(m%title == wanted%title .and. m%author == wanted%author .and. all(m%tags == wanted%tags), 'strings')
    call check(m%top%fine%unit == wanted%top%fine%unit .and. m%top%fine%cells == 10*source, 'nested scalars')
    call check(all(nint(m%top%coarse%x) == -source) .and. lbound(m%top%coarse%x, 1) == 0, 'a small nested array')
    if (me /= source) call check(all(nint(m%top%fine%x - wanted%top%fine%x) == 0) .and. m%top%number == source, 'copies')
  end subroutine

end program
