; expect: infeasible
(set-logic LIA)
(synth-fun f ((x Int)) Int)
(declare-var a Int)
(declare-var b Int)
(constraint (< (f a) (f b)))
(check-synth)
