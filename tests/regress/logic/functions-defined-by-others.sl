; expect: solved
; max-size: 16
(set-logic BV)
(synth-fun low ((x (_ BitVec 24))) (_ BitVec 24))
(synth-fun high ((x (_ BitVec 24))) (_ BitVec 24))
(declare-var x (_ BitVec 24))
(constraint (= (bvsub (high x) (low x)) (bvadd x #x000004)))
(constraint (= (bvadd (high x) (low x)) (bvadd x x x #x000006)))
(check-synth)
