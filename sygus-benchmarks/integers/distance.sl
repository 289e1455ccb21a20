; The distance between two numbers, in a grammar without abs.
(set-logic LIA)
(synth-fun distance ((a Int) (b Int)) Int
  ((Num Int) (Test Bool))
  ((Num Int (a b 0 (+ Num Num) (- Num Num) (ite Test Num Num)))
   (Test Bool ((< Num Num)))))
(declare-var a Int)
(declare-var b Int)
(constraint (>= (distance a b) 0))
(constraint (or (= (+ a (distance a b)) b) (= (+ b (distance a b)) a)))
(check-synth)
