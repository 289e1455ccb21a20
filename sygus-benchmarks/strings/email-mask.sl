; Hides all of the mailbox but its first letter.
(set-logic SLIA)
(synth-fun email_mask ((address String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (address "" "@" "***"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (email_mask "wren@larkspur.org") "w***@larkspur.org"))
(constraint (= (email_mask "t.brzezinski@mail.example.com") "t***@mail.example.com"))
(constraint (= (email_mask "ml@qz.io") "m***@qz.io"))
(constraint (= (email_mask "accounts@ferreira-tiles.pt") "a***@ferreira-tiles.pt"))
(constraint (= (email_mask "ode.hart@example.net") "o***@example.net"))
(check-synth)
