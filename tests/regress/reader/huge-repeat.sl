; expect: error 3
; says: over the limit of 65536
(constraint (= ((_ repeat 4000000000) #b1) #b1))
(check-synth)
