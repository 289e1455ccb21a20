; expect: fail
; The only body contradicts itself, from which z3 could prove anything.
(set-logic LIA)
(set-feature :recursion true)
(synth-fun f ((x Int)) Int ((N Int)) ((N Int ((+ 1 (f x))))))
(declare-var y Int)
(constraint (= (f y) y))
(check-synth)
