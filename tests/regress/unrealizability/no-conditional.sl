; expect: infeasible
; says: the grammar lacks conditionals
(set-logic LIA)
(synth-fun smaller ((a Int) (b Int)) Int ((I Int)) ((I Int (a b 0 1 (+ I I) (- I I)))))
(declare-var a Int)
(declare-var b Int)
(constraint (<= (smaller a b) a))
(constraint (<= (smaller a b) b))
(constraint (or (= (smaller a b) a) (= (smaller a b) b)))
(check-synth)
