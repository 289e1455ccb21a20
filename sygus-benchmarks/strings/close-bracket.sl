; Adds the closing bracket where it is missing.
(set-logic SLIA)
(synth-fun close_bracket ((code String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (code "" "[" "]"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (close_bracket "[AB-101") "[AB-101]"))
(constraint (= (close_bracket "[AB-7]") "[AB-7]"))
(constraint (= (close_bracket "[XYZ-20") "[XYZ-20]"))
(constraint (= (close_bracket "[Q-5531]") "[Q-5531]"))
(constraint (= (close_bracket "[LM-9") "[LM-9]"))
(check-synth)
