; expect: infeasible
; With a step of zero or less the loop never ends, although no state repeats.
(set-logic LIA)
(synth-fun rank ((fuel Int) (step Int) (ticks Int)) Int)
(declare-var f Int)
(declare-var s Int)
(declare-var t Int)
(constraint (=> (> f 0) (and (>= (rank f s t) 0) (> (rank f s t) (rank (- f s) s (+ t 1))))))
(check-synth)
