; expect: solved
; max-size: 9
(set-logic LIA)
(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x 1 50 1000 (+ N N)))))
(declare-var x Int)
(constraint (<= (+ x 2051) (f x) (+ x 2051)))
(check-synth)
