; expect: error 4
; says: unmatched `)`
(synth-fun f ((n Int)) Int ((N Int)) ((N Int (n 1 (+ N N)))))
(constraint (= (f 1) 2)))
(check-synth)
