; max-size: 3
(set-logic LIA)
(synth-fun half-way ((x Int)) Int)
(declare-var x Int)
(constraint (= (half-way (half-way x)) (+ x 50)))
(check-synth)
