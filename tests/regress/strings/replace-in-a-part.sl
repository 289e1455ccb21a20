; max-size: 30
; Replacements apply to a slice of the input.
(set-logic SLIA)
(synth-fun replace_in_a_part ((s String)) String
  ((Text String) (Num Int))
  ((Text String (s "" " " "," "+"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num)))))
(constraint (= (replace_in_a_part "Ana, +44 20 79, York") "+442079"))
(constraint (= (replace_in_a_part "Bartholomew, +1 415 5550, Rome, Lazio") "+14155550"))
(constraint (= (replace_in_a_part "Cy, +353 1 23, Oslo") "+353123"))
(constraint (= (replace_in_a_part "Di Wu, +81 345 6, Ely") "+813456"))
(check-synth)
