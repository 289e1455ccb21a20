; A Boolean result with conditionals on integers only.
(set-logic SLIA)
(synth-fun set_membership ((s String)) Bool
  ((Test Bool) (Text String) (Num Int))
  ((Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))
   (Text String (s "" "red" "green" "blue"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))))
(constraint (= (set_membership "red") true))
(constraint (= (set_membership "grey") false))
(constraint (= (set_membership "green") true))
(constraint (= (set_membership "black") false))
(constraint (= (set_membership "blue") true))
(constraint (= (set_membership "pink") false))
(constraint (= (set_membership "rose") false))
(constraint (= (set_membership "brown") false))
(check-synth)
