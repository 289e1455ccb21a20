; The invariant generalizes the postcondition's range to the indices written so far.
; says: forall
(set-logic ALL)
(synth-fun inv ((cells (Array Int Int)) (next Int) (size Int)) Bool)
(declare-var a (Array Int Int))
(declare-var i Int)
(declare-var n Int)
(constraint (inv a 0 n))
(constraint (=> (and (inv a i n) (< i n)) (inv (store a i 9) (+ i 1) n)))
(constraint (=> (and (inv a i n) (>= i n))
  (forall ((k Int)) (=> (and (<= 0 k) (< k n)) (= (select a k) 9)))))
(check-synth)
