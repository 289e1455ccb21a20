; expect: infeasible
(set-logic LIA)
(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x 0 (- x 1)))))
(declare-var a Int)
(constraint (> (f a) a))
(check-synth)
