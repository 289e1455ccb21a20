; expect: infeasible
; says: for that constant
; Random points almost never satisfy the premise.
(set-logic LIA)
(synth-fun f ((a Int) (b Int) (c Int) (d Int) (e Int) (g Int) (h Int) (i Int)) Int
  ((I Int) (B Bool))
  ((I Int (a b c d e g h i 4 (+ I I) (ite B I I))) (B Bool ((<= I I)))))
(declare-var a Int)
(declare-var b Int)
(declare-var c Int)
(declare-var d Int)
(declare-var e Int)
(declare-var g Int)
(declare-var h Int)
(declare-var i Int)
(constraint (=> (< a b c d e g h i) (= (f a b c d e g h i) (+ a 2))))
(check-synth)
