; The output has a character that is in neither the input nor the grammar.
; says: (str.to_lower s)
(set-logic ALL)
(synth-fun f ((s String)) String ((S String)) ((S String (s (str.to_lower S)))))
(constraint (= (f "Qq") "qq"))
(constraint (= (f "W") "w"))
(check-synth)
