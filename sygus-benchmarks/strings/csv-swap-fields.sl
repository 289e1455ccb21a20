; Swaps the first two fields.
(set-logic SLIA)
(synth-fun csv_swap_fields ((line String)) String
  ((Text String) (Num Int))
  ((Text String (line "" ","
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num)))))
(constraint (= (csv_swap_fields "17,oak,3.20,in stock") "oak,17,3.20,in stock"))
(constraint (= (csv_swap_fields "204,birch plywood,18.00,ordered") "birch plywood,204,18.00,ordered"))
(constraint (= (csv_swap_fields "5,ash,0.75,in stock") "ash,5,0.75,in stock"))
(constraint (= (csv_swap_fields "88,walnut veneer,112.40,discontinued") "walnut veneer,88,112.40,discontinued"))
(check-synth)
