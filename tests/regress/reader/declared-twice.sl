; expect: error 4
; says: declared twice
(declare-var x Int)
(declare-var x Bool)
(check-synth)
