; says: (let ((t Int (- a b))) (* t t))
(synth-fun f ((a Int) (b Int)) Int ((Start Int ((let ((t Int D)) (* t t)))) (D Int (a (- a b)))))
(constraint (= (f 7 4) 9))
(check-synth)
