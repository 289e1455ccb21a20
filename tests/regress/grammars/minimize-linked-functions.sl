; A larger `f` allows a much smaller `g`.
; flags: --minimize
; max-size: 4
(synth-fun f ((x Int)) Int ((T Int)) ((T Int (0 (* 5 x)))))
(synth-fun g ((x Int)) Int ((T Int)) ((T Int (0 x (+ T T)))))
(declare-var x Int)
(constraint (= (+ (f x) (g x)) (* 5 x)))
(check-synth)
