; "Given Family" to "Family, Given".
(set-logic SLIA)
(synth-fun surname_first ((name String)) String
  ((Text String) (Num Int))
  ((Text String (name "" " " ","
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num)))))
(constraint (= (surname_first "Wren Okafor") "Okafor, Wren"))
(constraint (= (surname_first "Tomasz Brzezinski") "Brzezinski, Tomasz"))
(constraint (= (surname_first "Mei Lau") "Lau, Mei"))
(constraint (= (surname_first "Joaquin Ferreira") "Ferreira, Joaquin"))
(constraint (= (surname_first "Ode Hart") "Hart, Ode"))
(check-synth)
