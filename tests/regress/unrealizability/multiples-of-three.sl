; expect: infeasible
; says: is a multiple of 3
(set-logic LIA)
(synth-fun f ((n Int)) Int ((I Int)) ((I Int (n 9 (+ I I) (- I I) (* I I)))))
(constraint (= (f 6) 10))
(check-synth)
