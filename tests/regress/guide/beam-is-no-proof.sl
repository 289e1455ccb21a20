; expect: fail
; flags: --search beam --pool 1
; An answer exists, but a pool of one never holds its operands. Running out must not be called `infeasible`.
(set-logic LIA)
(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x (+ N N)))))
(constraint (= (f 1) 5))
(check-synth)
