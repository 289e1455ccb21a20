; expect: error 4
; says: takes 1 argument(s) but is given 2
(synth-fun f ((n Int)) Int ((N Int)) ((N Int (n 1 (+ N N)))))
(constraint (= (f 1 2) 2))
(check-synth)
