; Positions chain further than a bank reaches.
(set-logic SLIA)
(synth-fun fourth_occurrence ((s String)) String
  ((Text String) (Num Int))
  ((Text String (s "" "|"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num)))))
(constraint (= (fourth_occurrence "a|bb|ccc|dd|e|f") "e"))
(constraint (= (fourth_occurrence "one|2|three|4444|five5|6") "five5"))
(constraint (= (fourth_occurrence "||x||yy|") "yy"))
(constraint (= (fourth_occurrence "long field|b|c|d|the one|z") "the one"))
(check-synth)
