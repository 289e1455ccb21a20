; Pads the hour to two digits.
(set-logic SLIA)
(synth-fun pad_clock ((time String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (time "" ":" "0"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (pad_clock "9:05") "09:05"))
(constraint (= (pad_clock "12:40") "12:40"))
(constraint (= (pad_clock "7:59") "07:59"))
(constraint (= (pad_clock "23:00") "23:00"))
(constraint (= (pad_clock "0:15") "00:15"))
(constraint (= (pad_clock "10:10") "10:10"))
(check-synth)
