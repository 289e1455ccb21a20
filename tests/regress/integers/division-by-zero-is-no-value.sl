; expect: fail
; flags: --timeout 2
; The only term has an unspecified value on the example, so it is neither an answer nor refuted.
(synth-fun f ((a Int)) Int ((N Int)) ((N Int ((div 1 a)))))
(constraint (= (f 0) 0))
(check-synth)
