; expect: solved
(set-logic BV)
(synth-fun mix ((x (_ BitVec 32)) (y (_ BitVec 32))) (_ BitVec 32))
(declare-var a (_ BitVec 32))
(declare-var b (_ BitVec 32))
(constraint (= (mix a b) (mix b a)))
(constraint (= (mix a #x00000000) a))
(constraint (= (mix a a) #x00000000))
(check-synth)
