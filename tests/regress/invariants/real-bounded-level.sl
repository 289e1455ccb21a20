; The level stays within strict bounds that are not integers.
(set-logic LRA)
(synth-fun inv ((level Real)) Bool)
(declare-var x Real)
(constraint (inv 0.25))
(constraint (=> (inv x) (inv (+ (/ x 2.0) 0.25))))
(constraint (=> (inv x) (< x 0.75)))
(check-synth)
