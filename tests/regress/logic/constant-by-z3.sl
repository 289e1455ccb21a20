; expect: solved
; The only key is the inverse of the multiplier, which no enumeration would reach.
(set-logic BV)
(synth-fun undo ((x (_ BitVec 32))) (_ BitVec 32) ((W (_ BitVec 32)) (K (_ BitVec 32)))
  ((W (_ BitVec 32) ((bvsub x K) (bvmul x K))) (K (_ BitVec 32) ((Constant (_ BitVec 32))))))
(declare-var w (_ BitVec 32))
(constraint (=> (bvult w #x00000040) (= (bvmul (undo w) #x9e3779b1) w)))
(check-synth)
