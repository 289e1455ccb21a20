; expect: solved
; max-size: 5
; A bound on a multiple of the call needs a division.
(set-logic LIA)
(synth-fun boxes ((items Int)) Int)
(declare-var n Int)
(constraint (>= (* 12 (boxes n)) n))
(constraint (< (* 12 (- (boxes n) 1)) n))
(check-synth)
