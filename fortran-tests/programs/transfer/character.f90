! images: 2 3 6
! flags: -Wno-character-truncation
! Coindexed character assignment pads with blanks, truncates, and widens default characters to kind 4.
program transfer_character
  implicit none
  integer, parameter :: ucs4 = selected_char_kind('ISO_10646')
  character(len=7) :: words(4)[*]
  character(len=5, kind=ucs4) :: wide(3)[*]
  character(len=3) :: brief(2)
  character(len=10) :: roomy(2)
  character(len=8, kind=ucs4) :: wide_roomy(3)
  character(len=2, kind=ucs4) :: wide_brief
  character(len=1, kind=ucs4) :: omega
  integer :: me, next, prev

  me = this_image()
  next = modulo(me, num_images()) + 1
  prev = modulo(me - 2, num_images()) + 1
  omega = char(937, ucs4)
  words = tag(me)//['one...', 'two...', 'three.', 'four..']
  wide = repeat(char(937 + me, ucs4), 5)
  sync all

  roomy = '##########'
  roomy = words(1:3:2)[next]
  if (any(roomy /= tag(next)//['one...', 'three.'])) error stop 'get must pad'
  brief = words(4:2:-2)[next]
  if (any(brief /= tag(next)//['fo', 'tw'])) error stop 'get must truncate'
  wide_roomy = repeat(omega, 8)
  wide_roomy = wide(:)[next]
  if (any(wide_roomy /= repeat(char(937 + next, ucs4), 5))) error stop 'get of kind 4 must pad'
  sync all

  brief = tag(me)//['aa', 'bb']
  roomy = tag(me)//['123456789', 'abcdefghi']
  wide_brief = omega//char(2000 + me, ucs4)
  words(1:2)[next] = brief
  words(3:4)[next] = roomy
  wide(1)[next] = wide_brief
  wide(2:3)[next] = brief
  sync all

  if (any(words(1:2) /= tag(prev)//['aa', 'bb'])) error stop 'put must pad'
  if (any(words(3:4) /= tag(prev)//['123456', 'abcdef'])) error stop 'put must truncate'
  if (wide(1) /= omega//char(2000 + prev, ucs4)) error stop 'put of kind 4 must pad'
  if (wide(2) /= char(64 + prev, ucs4)//ucs4_'aa') error stop 'default to kind 4, first element'
  if (wide(3) /= char(64 + prev, ucs4)//ucs4_'bb') error stop 'default to kind 4, second element'
  sync all
  if (me == 1) print '(a)', 'ok'
contains
  character function tag(image)
    integer, intent(in) :: image
    tag = achar(64 + image)
  end function
end program
