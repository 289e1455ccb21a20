; The host of a URL.
(set-logic SLIA)
(synth-fun url_host ((url String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (url "" "/" ":"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (url_host "https://example.org/a/b") "example.org"))
(constraint (= (url_host "http://lark.test/") "lark.test"))
(constraint (= (url_host "https://shop.example.com/cart?id=4") "shop.example.com"))
(constraint (= (url_host "ftp://files.invalid/pub/x") "files.invalid"))
(check-synth)
