; says: (define-fun-rec f
(set-logic ALL)
(declare-datatype Stack ((empty) (pushed (top Int) (below Stack))))
(set-feature :recursion true)
(synth-fun f ((s Stack)) Int ((B Int) (N Int))
  ((B Int ((ite ((_ is empty) s) 0 N))) (N Int (1 (top s) (f (below s)) (+ N N)))))
(constraint (= (f (pushed 4 (pushed 7 (pushed 9 empty)))) 20))
(check-synth)
