; One negative numeral does not make the file version 1.
; says: (- 8)
(set-logic LIA)
(synth-fun f () Int)
(constraint (= f -8))
(check-synth)
