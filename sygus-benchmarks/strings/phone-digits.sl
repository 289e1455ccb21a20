; max-size: 13
; Strips the punctuation from a phone number.
(set-logic SLIA)
(synth-fun phone_digits ((phone String)) String
  ((Text String) (Num Int))
  ((Text String (phone "" "(" ")" " " "-"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num)))))
(constraint (= (phone_digits "(415) 555-0132") "4155550132"))
(constraint (= (phone_digits "(20) 7946-0958") "2079460958"))
(constraint (= (phone_digits "(3) 9123-4567") "391234567"))
(constraint (= (phone_digits "(808) 555-0199") "8085550199"))
(check-synth)
