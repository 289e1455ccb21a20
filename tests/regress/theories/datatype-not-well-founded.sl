; expect: error 4
; says: not well-founded
(set-logic ALL)
(declare-datatype Stream ((next (rest Stream))))
(check-synth)
