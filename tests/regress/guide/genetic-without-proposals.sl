; expect: solved
; flags: --search genetic --population 10 --signals prefix --seed 2
; With no proposals and no floor, no rule has a score; the search must still draw them all.
(set-logic BV)
(synth-fun f ((x (_ BitVec 8))) (_ BitVec 8) ((N (_ BitVec 8)))
  ((N (_ BitVec 8) (x #x01 (bvand N N) (bvsub N N) (bvnot N)))))
(constraint (= (f #x0c) #x08))
(constraint (= (f #xa0) #x80))
(constraint (= (f #x37) #x36))
(check-synth)
