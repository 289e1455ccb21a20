; An ISO date to day/month/year.
(set-logic SLIA)
(synth-fun date_reorder ((date String)) String
  ((Text String) (Num Int))
  ((Text String (date "" "-" "/"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num)))))
(constraint (= (date_reorder "2026-03-14") "14/03/2026"))
(constraint (= (date_reorder "1999-12-01") "01/12/1999"))
(constraint (= (date_reorder "2008-07-30") "30/07/2008"))
(constraint (= (date_reorder "2031-10-09") "09/10/2031"))
(constraint (= (date_reorder "1987-01-22") "22/01/1987"))
(check-synth)
