; The field that a number selects.
(set-logic SLIA)
(synth-fun pick_field ((pair String) (which Int)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (pair "" "="
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (which 0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (pick_field "colour=teal" 1) "colour"))
(constraint (= (pick_field "colour=teal" 2) "teal"))
(constraint (= (pick_field "n=40" 1) "n"))
(constraint (= (pick_field "width=7cm" 2) "7cm"))
(constraint (= (pick_field "id=x9" 2) "x9"))
(check-synth)
