; The area code, as a number.
(set-logic SLIA)
(synth-fun phone_area ((phone String)) Int
  ((Num Int) (Text String) (Test Bool))
  ((Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Text String (phone "" "(" ")" " "
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (phone_area "(415) 555-0132") 415))
(constraint (= (phone_area "(20) 7946-0958") 20))
(constraint (= (phone_area "(3) 9123-4567") 3))
(constraint (= (phone_area "(808) 555-0199") 808))
(check-synth)
