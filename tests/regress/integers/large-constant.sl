; max-size: 7
(synth-fun f ((a Int) (b Int)) Int ((N Int)) ((N Int (a b (Constant Int) (+ N N) (- N N)))))
(constraint (= (f 1 5) 987654318))
(constraint (= (f 20 3) 987654358))
(constraint (= (f 7 70) 987654265))
(constraint (= (f 0 0) 987654321))
(check-synth)
