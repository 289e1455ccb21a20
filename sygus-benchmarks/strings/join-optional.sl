; Joins two cells with a comma unless the second is empty.
(set-logic SLIA)
(synth-fun join_optional ((street String) (unit String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (street unit "" "," " "
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (join_optional "4 Mill Lane" "Flat 2") "4 Mill Lane, Flat 2"))
(constraint (= (join_optional "19 High St" "") "19 High St"))
(constraint (= (join_optional "Kirkgate 7" "B") "Kirkgate 7, B"))
(constraint (= (join_optional "1 The Green" "") "1 The Green"))
(check-synth)
