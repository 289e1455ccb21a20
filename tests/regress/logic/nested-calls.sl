; expect: solved
(set-logic LIA)
(synth-fun half ((x Int)) Int ((N Int)) ((N Int (x 1 3 (+ N N)))))
(declare-var n Int)
(constraint (= (half (half n)) (+ n 8)))
(check-synth)
