; expect: solved
; flags: --sygus-abort-size=3
; max-size: 7
(set-logic LIA)
(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x 1 (+ N N)))))
(declare-var x Int)
(constraint (> (f x) (+ x 2)))
(check-synth)
