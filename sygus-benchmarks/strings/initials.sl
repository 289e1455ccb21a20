; max-size: 18
; A name to its initials.
(set-logic SLIA)
(synth-fun initials ((name String)) String
  ((Text String) (Num Int))
  ((Text String (name "" " " "."
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num)))))
(constraint (= (initials "Wren Okafor") "W.O."))
(constraint (= (initials "Tomasz Brzezinski") "T.B."))
(constraint (= (initials "Mei Lau") "M.L."))
(constraint (= (initials "Joaquin Ferreira") "J.F."))
(constraint (= (initials "Ode Hart") "O.H."))
(check-synth)
