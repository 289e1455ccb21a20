; A body that used the operator `abs` would be read as a recursive call.
(set-logic LIA)
(synth-fun abs ((x Int)) Int)
(declare-var y Int)
(constraint (= (abs y) (ite (< y 0) (- y) y)))
(check-synth)
