; The number of words.
(set-logic SLIA)
(synth-fun count_words ((line String)) Int
  ((Num Int) (Text String) (Test Bool))
  ((Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Text String (line "" " "
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (count_words "one") 1))
(constraint (= (count_words "two words") 2))
(constraint (= (count_words "now three words") 3))
(constraint (= (count_words "a b") 2))
(constraint (= (count_words "single") 1))
(constraint (= (count_words "this one has four") 4))
(constraint (= (count_words "x y z") 3))
(constraint (= (count_words "go on and on") 4))
(check-synth)
