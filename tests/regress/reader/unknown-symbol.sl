; expect: error 4
; says: unknown symbol `m`
(synth-fun f ((n Int)) Int ((N Int)) ((N Int (n 1 (+ N N)))))
(constraint (= (f m) 2))
(check-synth)
