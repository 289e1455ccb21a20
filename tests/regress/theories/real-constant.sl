; says: 0.125
(set-logic LRA)
(synth-fun f ((x Real)) Real ((R Real)) ((R Real (x (Constant Real) (+ R R)))))
(constraint (= (f 1.0) 1.125))
(constraint (= (f 3.5) 3.625))
(check-synth)
