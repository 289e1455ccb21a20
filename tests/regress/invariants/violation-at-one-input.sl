; expect: infeasible
; Only one pair of inputs reaches the violation, so no random execution does.
(set-logic LIA)
(synth-fun inv ((steps Int) (total Int) (last Int)) Bool)
(declare-var s Int)
(declare-var t Int)
(declare-var l Int)
(declare-var input Int)
(constraint (inv 0 0 0))
(constraint (=> (and (inv s t l) (< s 2)) (inv (+ s 1) (+ t t input) input)))
(constraint (=> (inv s t l) (not (and (= t 7654321) (= l 1234567)))))
(check-synth)
