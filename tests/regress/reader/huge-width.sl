; expect: error 3
; says: over the limit of 65536
(declare-var x (_ BitVec 4000000000))
(check-synth)
