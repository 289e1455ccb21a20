; expect: infeasible
; The counter returns to zero after 2^32 - 5 steps.
(set-logic BV)
(synth-fun inv ((counter (_ BitVec 32))) Bool)
(declare-var c (_ BitVec 32))
(constraint (inv #x00000005))
(constraint (=> (inv c) (inv (bvadd c #x00000001))))
(constraint (=> (inv c) (distinct c #x00000000)))
(check-synth)
