; One literal is enough to tell M from F.
(set-logic SLIA)
(synth-fun letters_told_apart_by_a_literal ((s String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (s "" "M"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (letters_told_apart_by_a_literal "M") "0"))
(constraint (= (letters_told_apart_by_a_literal "F") "1"))
(check-synth)
