; The conditional carries its own comparison of two operands.
; max-size: 16
(synth-fun top ((a Int) (b Int) (c Int)) Int ((N Int) (V Int)) ((N Int (V (ite (< V V) N N))) (V Int (a b c))))
(constraint (= (top 1 2 3) 3))
(constraint (= (top 4 9 6) 9))
(constraint (= (top 8 5 7) 8))
(constraint (= (top 12 10 15) 15))
(constraint (= (top 20 31 11) 31))
(constraint (= (top 44 33 22) 44))
(check-synth)
