; expect: solved
(set-logic LRA)
(synth-fun f ((a Real) (b Real)) Real)
(declare-var a Real)
(declare-var b Real)
(constraint (=> (< a b) (< a (f a b) b)))
(check-synth)
