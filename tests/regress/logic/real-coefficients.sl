; expect: solved
; max-size: 9
(set-logic LRA)
(synth-fun f ((a Real) (b Real)) Real)
(constraint (= (f 1.0 0.0) 3.75))
(constraint (= (f 0.0 2.0) 15.5))
(constraint (= (f 4.0 4.0) 42.5))
(check-synth)
