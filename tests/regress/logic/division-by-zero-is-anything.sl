; expect: solved
; The quotient is the smaller term, but it is unspecified at zero.
(set-logic NIA)
(synth-fun f ((x Int)) Int ((N Int)) ((N Int ((div x x) (+ 1 (- x x))))))
(declare-var a Int)
(constraint (= (f a) 1))
(check-synth)
