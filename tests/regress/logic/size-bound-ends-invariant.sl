; expect: fail
; flags: --sygus-abort-size=2
(set-logic LIA)
(synth-inv inv ((x Int)) ((B Bool) (N Int)) ((B Bool ((<= N N))) (N Int (x 1 (+ N N)))))
(define-fun pre ((x Int)) Bool (= x 0))
(define-fun step ((x Int) (y Int)) Bool (and (< x 12) (= y (+ x 1))))
(define-fun post ((x Int)) Bool (<= x 12))
(inv-constraint inv pre step post)
(check-synth)
