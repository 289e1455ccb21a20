; The bit-vector deducer also runs on a grammar that has integers.
; flags: --max-programs 200000
(set-logic ALL)
(synth-fun f ((x (_ BitVec 32)) (n Int)) (_ BitVec 32) ((V (_ BitVec 32)) (B Bool) (I Int))
  ((V (_ BitVec 32) (x (Constant (_ BitVec 32)) (bvadd V V) (bvxor V V) (ite B V V)))
   (B Bool ((< I I)))
   (I Int (n 0 (+ I I)))))
(constraint (= (f #x00000000 1) #x5eadbeef))
(constraint (= (f #x10000001 2) #x6eadbef0))
(constraint (= (f #x00000111 3) #x5eadc000))
(constraint (= (f #xa1524111 4) #x00000000))
(constraint (= (f #x01010101 5) #x5faebff0))
(check-synth)
