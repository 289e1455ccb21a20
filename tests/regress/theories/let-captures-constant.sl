; expect: infeasible
(set-logic LIA)
(define-fun c () Int 8)
(synth-fun f () Int ((Start Int ((let ((c Int 3)) Body))) (Body Int (c))))
(constraint (= f 8))
(check-synth)
