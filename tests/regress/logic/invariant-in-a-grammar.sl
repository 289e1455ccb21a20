; expect: solved
(set-logic LIA)
(synth-inv inv ((x Int) (y Int)) ((B Bool) (N Int)) ((B Bool ((and B B) (> N N))) (N Int (x y 1 (+ N N)))))
(define-fun pre ((x Int) (y Int)) Bool (and (= x 0) (= y 25)))
(define-fun step ((x Int) (y Int) (u Int) (v Int)) Bool (and (= u (+ x 1)) (= v (+ y 1))))
(define-fun post ((x Int) (y Int)) Bool (=> (= x 50) (= y 75)))
(inv-constraint inv pre step post)
(check-synth)
