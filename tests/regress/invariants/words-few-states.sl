; Repeated squaring reaches five states, and no linear lemma relates them.
(set-logic BV)
(synth-fun inv ((round (_ BitVec 32)) (power (_ BitVec 32))) Bool)
(declare-var r (_ BitVec 32))
(declare-var p (_ BitVec 32))
(constraint (inv #x00000000 #x00000003))
(constraint (=> (and (inv r p) (bvult r #x00000004)) (inv (bvadd r #x00000001) (bvmul p p))))
(constraint (=> (and (inv r p) (= r #x00000004)) (= p #x0290d741)))
(check-synth)
