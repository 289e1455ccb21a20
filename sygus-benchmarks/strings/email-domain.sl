; max-size: 10
; The domain of an address.
(set-logic SLIA)
(synth-fun email_domain ((address String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (address "" "@" "."
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (email_domain "wren@larkspur.org") "larkspur.org"))
(constraint (= (email_domain "t.brzezinski@mail.example.com") "mail.example.com"))
(constraint (= (email_domain "ml@qz.io") "qz.io"))
(constraint (= (email_domain "accounts@ferreira-tiles.pt") "ferreira-tiles.pt"))
(constraint (= (email_domain "ode.hart@example.net") "example.net"))
(check-synth)
