; expect: solved
(set-logic LIA)
(synth-fun inner ((a Int) (b Int)) Int ((N Int) (B Bool)) ((N Int (a b 0 1 (+ N N) (- N N) (ite B N N))) (B Bool ((<= N N)))))
(synth-fun outer ((a Int) (b Int)) Int ((N Int) (B Bool)) ((N Int (a b 0 1 (+ N N) (- N N) (ite B N N))) (B Bool ((<= N N)))))
(declare-var x Int)
(declare-var y Int)
(declare-var z Int)
(constraint (= (outer z (inner x y)) (- (ite (< x y) (+ y y) x) z z z)))
(check-synth)
