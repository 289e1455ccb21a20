; expect: infeasible
; The bad state lies beyond the random runs, so z3's Horn engine has to reach it.
(set-logic LIA)
(synth-inv inv ((x Int)))
(define-fun pre ((x Int)) Bool (= x 0))
(define-fun step ((x Int) (y Int)) Bool (= y (+ x 1)))
(define-fun post ((x Int)) Bool (< x 35))
(inv-constraint inv pre step post)
(check-synth)
