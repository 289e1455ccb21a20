; expect: error 4
; says: `bvadd` is an operator of the logic
(set-logic BV)
(define-fun bvadd ((a (_ BitVec 4)) (b (_ BitVec 4))) (_ BitVec 4) a)
(check-synth)
