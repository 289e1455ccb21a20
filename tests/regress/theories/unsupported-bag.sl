; expect: error 4
; says: bags and tables are not supported
(set-logic ALL)
(declare-var b (Bag Int))
(check-synth)
