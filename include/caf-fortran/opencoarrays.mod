GFORTRAN module version '15' created from opencoarrays.f90
(() () () () () () () () () () () () () () () () () () () () () () () ()
() () ())

()

()

()

()

()

(2 'opencoarrays' 'opencoarrays' '' 1 ((MODULE UNKNOWN-INTENT
UNKNOWN-PROC UNKNOWN UNKNOWN 0 0) () (UNKNOWN 0 0 0 0 UNKNOWN ()) 0 0 ()
() 0 () () () 0 0)
3 'team_number' 'opencoarrays' '' 1 ((PROCEDURE UNKNOWN-INTENT
UNKNOWN-PROC DECL UNKNOWN 0 0 INTRINSIC FUNCTION PURE) () (INTEGER 4 0 0
0 INTEGER ()) 4 0 (5) () 0 () () () 0 0)
5 'team' '' '' 4 ((VARIABLE IN UNKNOWN-PROC UNKNOWN UNKNOWN 0 0 OPTIONAL
DUMMY) () (DERIVED 0 0 0 0 DERIVED ()) 0 0 () () 0 () () () 0 0)
)

('opencoarrays' 0 2 'team_number' 0 3)
