; expect: error 3
; says: never closed
(constraint (= "a "b"))
(check-synth)
