; On `empty` the condition is unspecified, and both branches have the same length.
(set-logic ALL)
(declare-datatype Stack ((empty) (pushed (top Int) (below Stack))))
(define-fun-rec height ((s Stack)) Int (ite ((_ is empty) s) 0 (+ 1 (height (below s)))))
(synth-fun f ((s Stack)) Int ((N Int)) ((N Int (0 1 (+ N N)))))
(declare-var s Stack)
(constraint (= (f s) (height (ite (< (top s) 0) (pushed 1 empty) (pushed 2 empty)))))
(check-synth)
