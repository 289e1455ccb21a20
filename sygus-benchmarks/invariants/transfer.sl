; Moving coins one at a time from one purse to another loses none.
(set-logic LIA)
(synth-fun balanced ((from Int) (to Int) (total Int)) Bool)
(define-fun start ((from Int) (to Int) (total Int)) Bool (and (>= total 0) (= from total) (= to 0)))
(define-fun move ((from Int) (to Int) (total Int) (from2 Int) (to2 Int) (total2 Int)) Bool
  (and (> from 0) (= from2 (- from 1)) (= to2 (+ to 1)) (= total2 total)))
(define-fun done ((from Int) (to Int) (total Int)) Bool (=> (<= from 0) (= to total)))
(inv-constraint balanced start move done)
(check-synth)
