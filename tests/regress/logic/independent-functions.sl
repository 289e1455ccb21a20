; expect: solved
; max-size: 20
(set-logic LIA)
(synth-fun above ((a Int) (b Int)) Int ((N Int) (B Bool)) ((N Int (a b 0 1 (+ N N) (- N N) (ite B N N))) (B Bool ((<= N N)))))
(synth-fun unused ((a Int)) Int)
(synth-fun skew ((a Int) (b Int)) Int ((N Int) (B Bool)) ((N Int (a b 0 1 (+ N N) (- N N) (ite B N N))) (B Bool ((<= N N)))))
(declare-var x Int)
(declare-var y Int)
(constraint (and (> (above x y) x) (>= (above x y) y)))
(constraint (= (+ (skew x y) (skew y x)) (+ x y 2)))
(check-synth)
