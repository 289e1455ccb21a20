; A version 1 grammar alone does not turn on C escapes, so the input has four characters.
; says: Int (str.len s))
(set-logic SLIA)
(synth-fun f ((s String)) Int ((Start Int ((str.len s) (+ Start 1)))))
(constraint (= (f "a\nb") 4))
(check-synth)
