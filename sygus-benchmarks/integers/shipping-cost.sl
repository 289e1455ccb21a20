; max-size: 15
; A tariff from examples: a base price, twice the weight, and a surcharge for long distances.
(set-logic LIA)
(synth-fun cost ((kg Int) (km Int)) Int
  ((Num Int) (Test Bool))
  ((Num Int (kg km (Constant Int) (+ Num Num) (- Num Num) (ite Test Num Num)))
   (Test Bool ((<= Num Num)))))
(constraint (= (cost 1 20) 47))
(constraint (= (cost 7 100) 59))
(constraint (= (cost 12 64) 69))
(constraint (= (cost 30 5) 105))
(constraint (= (cost 3 101) 81))
(constraint (= (cost 18 250) 111))
(constraint (= (cost 9 900) 93))
(constraint (= (cost 25 140) 125))
(constraint (= (cost 4 99) 53))
(constraint (= (cost 11 333) 97))
(check-synth)
