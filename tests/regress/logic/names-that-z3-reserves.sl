; expect: solved
(set-logic LIA)
(define-fun implies ((p Bool) (q Bool)) Bool (or (not p) q))
(synth-fun rem ((|v0 )| Int)) Int)
(declare-var |end-of-reply| Int)
(constraint (implies (> |end-of-reply| 0) (> (rem |end-of-reply|) |end-of-reply|)))
(check-synth)
