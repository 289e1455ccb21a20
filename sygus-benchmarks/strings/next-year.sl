; The year after that of a date.
(set-logic SLIA)
(synth-fun next_year ((date String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (date "" "-"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (next_year "2026-03-14") "2027"))
(constraint (= (next_year "1999-12-01") "2000"))
(constraint (= (next_year "2008-07-30") "2009"))
(constraint (= (next_year "2031-10-09") "2032"))
(constraint (= (next_year "1987-01-22") "1988"))
(check-synth)
