; The letter has to be cut out of a longer literal.
(set-logic SLIA)
(synth-fun letter_from_a_literal ((s String)) String
  ((Text String) (Num Int))
  ((Text String (s "" "quartz"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num)))))
(constraint (= (letter_from_a_literal "ab") "abt"))
(constraint (= (letter_from_a_literal "cde") "cdet"))
(check-synth)
