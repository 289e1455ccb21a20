; An index that wraps around stays in bounds.
(set-logic LIA)
(synth-fun inside ((index Int) (size Int)) Bool)
(define-fun start ((index Int) (size Int)) Bool (and (> size 0) (= index 0)))
(define-fun step ((index Int) (size Int) (index2 Int) (size2 Int)) Bool
  (and (= size2 size) (= index2 (ite (= (+ index 1) size) 0 (+ index 1)))))
(define-fun safe ((index Int) (size Int)) Bool (distinct index size))
(inv-constraint inside start step safe)
(check-synth)
