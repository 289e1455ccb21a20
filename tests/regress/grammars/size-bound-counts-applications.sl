; The bound counts applied rules, however many nodes each has.
; flags: --sygus-abort-size=1
; says: (+ x x x x 1)
(synth-fun f ((x Int)) Int ((T Int)) ((T Int (x 1 (abs T) (- T) (+ x x x x T)))))
(constraint (= (f 2) 9))
(constraint (= (f 5) 21))
(check-synth)
