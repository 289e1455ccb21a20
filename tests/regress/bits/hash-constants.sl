; Both constants are solved for.
; expect: solved
; max-size: 7
(set-logic BV)
(synth-fun f ((x (_ BitVec 32)) (y (_ BitVec 32))) (_ BitVec 32)
  ((S (_ BitVec 32)))
  ((S (_ BitVec 32) (x y (Constant (_ BitVec 32)) (bvnot S) (bvand S S) (bvor S S) (bvxor S S) (bvadd S S) (bvsub S S) (bvmul S S)))))
(constraint (= (f #xa5aa3c81 #x93f448b3) #x610e258b))
(constraint (= (f #xfe3b890b #xae658f33) #x723ae949))
(constraint (= (f #xd269a9a5 #x72158370) #xd4882ff4))
(constraint (= (f #x48db40af #xb774eb52) #x98b85c94))
(constraint (= (f #x62c33a4f #xe3151288) #x2c867aaa))
(constraint (= (f #xab2cd31e #x58d5563d) #x6f824c3c))
(constraint (= (f #x05c6af07 #xf0ce5835) #x90b07dff))
(constraint (= (f #x7631a992 #x5affb229) #x7e4a40c4))
(check-synth)
