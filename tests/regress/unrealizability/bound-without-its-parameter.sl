; expect: infeasible
; says: `b` of `bound`
(set-logic LIA)
(synth-fun bound ((a Int) (b Int)) Int ((I Int)) ((I Int (a (Constant Int) (+ I I)))))
(declare-var a Int)
(declare-var b Int)
(constraint (> (bound a b) (+ a b)))
(check-synth)
