; A size bound ends the search although the bank cannot hold every constant.
; expect: fail
; flags: --sygus-abort-size=2
; says: within
(synth-fun f ((x Int)) Int ((T Int)) ((T Int (x (Constant Int) (+ T T) (* T T)))))
(constraint (= (f 0) 3))
(constraint (= (f 1) 50))
(constraint (= (f 2) 7))
(constraint (= (f 3) 900))
(check-synth)
