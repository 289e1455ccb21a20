; Moves the currency sign behind the amount.
(set-logic SLIA)
(synth-fun price_symbol ((price String)) String
  ((Text String) (Num Int))
  ((Text String (price "" " "
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num)))))
(constraint (= (price_symbol "\u{20ac}12.50") "12.50 \u{20ac}"))
(constraint (= (price_symbol "\u{a3}7.00") "7.00 \u{a3}"))
(constraint (= (price_symbol "\u{a5}1200") "1200 \u{a5}"))
(constraint (= (price_symbol "\u{20ac}0.99") "0.99 \u{20ac}"))
(check-synth)
