; says: (+ x
(set-logic LIA)
(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x 1 (+ N N)))))
(constraint (not (exists ((y Int)) (= (f y) 1))))
(constraint (exists ((y Int)) (= (f y) 40)))
(check-synth)
