; expect: infeasible
; Over the integers, x + 1 would be a solution.
(set-logic LRA)
(synth-fun f ((x Real)) Real ((R Real)) ((R Real (x (+ x 1)))))
(declare-var u Real)
(declare-var v Real)
(constraint (=> (< u v) (and (< u (f u)) (<= (f u) v))))
(check-synth)
