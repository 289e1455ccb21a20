; Whether a URL uses TLS.
(set-logic SLIA)
(synth-fun url_is_secure ((url String)) Bool
  ((Test Bool) (Text String) (Num Int))
  ((Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))
   (Text String (url "" "https" ":"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))))
(constraint (= (url_is_secure "https://example.org/a/b") true))
(constraint (= (url_is_secure "http://lark.test/") false))
(constraint (= (url_is_secure "https://shop.example.com/cart?id=4") true))
(constraint (= (url_is_secure "ftp://files.invalid/pub/x") false))
(constraint (= (url_is_secure "http://x.test/https") false))
(check-synth)
