; expect: solved
(set-logic LIA)
(synth-inv inv ((x Int)))
(define-fun pre ((x Int)) Bool (= x 1))
(define-fun step ((x Int) (y Int)) Bool (or (= y (+ x 6)) (= y (- x 4))))
(define-fun post ((x Int)) Bool (distinct x 1000))
(inv-constraint inv pre step post)
(check-synth)
