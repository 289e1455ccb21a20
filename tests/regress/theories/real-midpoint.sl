; max-size: 5
(set-logic LRA)
(synth-fun f ((a Real) (b Real)) Real ((R Real)) ((R Real (a b (+ R R) (/ R 2)))))
(declare-var u Real)
(declare-var v Real)
(constraint (= (- (f u v) u) (- v (f u v))))
(check-synth)
