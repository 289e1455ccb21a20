; Comparisons with 300 and 700 agree on small inputs, and only one of them is a solution.
; flags: --minimize
; max-size: 3
(synth-fun p ((n Int)) Bool ((B Bool) (T Int)) ((B Bool ((< T T) (or B B))) (T Int (n 1 300 700 (+ T T)))))
(declare-var n Int)
(constraint (=> (<= n 601) (p n)))
(constraint (=> (p n) (<= n 750)))
(check-synth)
