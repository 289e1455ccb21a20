; The third field of a line.
(set-logic SLIA)
(synth-fun csv_third_field ((line String)) String
  ((Text String) (Num Int))
  ((Text String (line "" ","
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num)))))
(constraint (= (csv_third_field "17,oak,3.20,in stock") "3.20"))
(constraint (= (csv_third_field "204,birch plywood,18.00,ordered") "18.00"))
(constraint (= (csv_third_field "5,ash,0.75,in stock") "0.75"))
(constraint (= (csv_third_field "88,walnut veneer,112.40,discontinued") "112.40"))
(check-synth)
