; expect: error 4
; says: expected a term of sort Int
(synth-fun f ((n Int)) Int ((N Int)) ((N Int (n 1 (+ N N)))))
(constraint (= (f true) 2))
(check-synth)
