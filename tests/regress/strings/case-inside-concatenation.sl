; max-size: 15
; Two independent columns each need a conditional.
(set-logic SLIA)
(synth-fun case_inside_concatenation ((s String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (s "" " " "-" "y" "n" "in" "out"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (case_inside_concatenation "yx y") "in-in"))
(constraint (= (case_inside_concatenation "yx n") "in-out"))
(constraint (= (case_inside_concatenation "nx y") "out-in"))
(constraint (= (case_inside_concatenation "nx n") "out-out"))
(constraint (= (case_inside_concatenation "y42 y") "in-in"))
(constraint (= (case_inside_concatenation "y42 n") "in-out"))
(constraint (= (case_inside_concatenation "n42 y") "out-in"))
(constraint (= (case_inside_concatenation "n42 n") "out-out"))
(check-synth)
