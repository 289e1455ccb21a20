; expect: solved
(set-logic SLIA)
(synth-fun f ((s String)) String ((S String) (N Int))
  ((S String (s ":" "/" (str.++ S S) (str.replace S S S) (str.at S N) (str.substr S N N)))
   (N Int (0 1 (+ N N) (- N N) (str.len S) (str.indexof S S N)))))
(declare-var s String)
(constraint (= (f s)
  (ite (str.prefixof "/" s) (str.++ s ":/") (ite (str.contains s "::") (str.at s 1) (str.++ "/" s)))))
(check-synth)
