; expect: fail
; flags: --sygus-abort-size=2
(set-logic LIA)
(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x 1 (+ N N)))))
(declare-var x Int)
(constraint (= (f (f x)) (+ x 20)))
(check-synth)
