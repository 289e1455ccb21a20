; expect: infeasible
; says: needs "Z"
; No input or literal has a Z.
(set-logic SLIA)
(synth-fun missing_character ((s String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (s "" "-"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (missing_character "ab") "abZ"))
(constraint (= (missing_character "cd") "cdZ"))
(check-synth)
