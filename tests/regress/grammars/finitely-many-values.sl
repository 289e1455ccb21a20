; expect: infeasible
; Bitwise operators cannot carry.
(synth-fun f ((a (_ BitVec 4)) (b (_ BitVec 4))) (_ BitVec 4)
  ((W (_ BitVec 4))) ((W (_ BitVec 4) (a b (bvnot W) (bvand W W)))))
(constraint (= (f #x1 #x1) #x2))
(check-synth)
