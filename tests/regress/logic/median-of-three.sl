; expect: solved
; max-size: 45
; One call, described by a relation: the answer is a case split over the constraints' own terms.
(set-logic LIA)
(synth-fun median ((a Int) (b Int) (c Int)) Int)
(declare-var a Int)
(declare-var b Int)
(declare-var c Int)
(define-fun between ((low Int) (mid Int) (high Int)) Bool (or (<= low mid high) (<= high mid low)))
(constraint (or (and (= (median a b c) a) (between b a c))
                (and (= (median a b c) b) (between a b c))
                (and (= (median a b c) c) (between a c b))))
(check-synth)
