; expect: infeasible
(set-logic LIA)
(synth-fun f ((x Int)) Int ((Start Int ((let ((x Int 3)) Body))) (Body Int ((+ x 1)))))
(constraint (= (f 0) 1))
(check-synth)
