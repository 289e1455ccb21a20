; expect: error 4
; says: cannot occur
(declare-var x Int)
(synth-fun f () Int ((N Int)) ((N Int (x))))
(check-synth)
