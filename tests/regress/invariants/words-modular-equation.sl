; The equation between the counters holds modulo 2^32 after any number of wrap-arounds.
; max-size: 5
(set-logic BV)
(synth-fun inv ((rows (_ BitVec 32)) (cells (_ BitVec 32))) Bool)
(declare-var r (_ BitVec 32))
(declare-var c (_ BitVec 32))
(constraint (inv #x00000000 #x00000000))
(constraint (=> (inv r c) (inv (bvadd r #x00000001) (bvadd c #x00000007))))
(constraint (=> (and (inv r c) (= r #x00000003)) (= c #x00000015)))
(check-synth)
