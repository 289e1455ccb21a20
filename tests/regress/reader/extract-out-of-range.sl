; expect: error 3
; says: does not apply
(constraint (= ((_ extract 8 1) #xff) #xff))
(check-synth)
