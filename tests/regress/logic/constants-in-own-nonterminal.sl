; expect: solved
; says: 4099
(set-logic LIA)
(synth-fun f ((x Int) (y Int)) Int ((S Int) (C Int))
  ((S Int ((+ (* C x) (* C y) C))) (C Int ((Constant Int)))))
(constraint (= (f 1 1) 4799))
(constraint (= (f 2 1) 8898))
(constraint (= (f 1 2) 4488))
(check-synth)
