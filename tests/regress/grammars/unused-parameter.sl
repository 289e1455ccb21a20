; expect: infeasible
; The grammar is endless, but never reads the parameter in which the examples differ.
(synth-fun f ((a Int) (b Int)) Int ((N Int)) ((N Int (a 1 (+ N N)))))
(constraint (= (f 1 2) 5))
(constraint (= (f 1 3) 6))
(check-synth)
