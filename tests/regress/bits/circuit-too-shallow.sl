; Two layers of gates read at most four inputs.
; expect: infeasible
(set-logic BV)
(synth-fun f ((a Bool) (b Bool) (c Bool) (d Bool) (e Bool) (g Bool)) Bool
  ((L0 Bool) (L1 Bool) (L2 Bool))
  ((L0 Bool ((and L1 L1) (or L1 L1) (xor L1 L1) (not L1)))
   (L1 Bool ((and L2 L2) (or L2 L2) (xor L2 L2) (not L2)))
   (L2 Bool (a b c d e g))))
(declare-var a Bool)
(declare-var b Bool)
(declare-var c Bool)
(declare-var d Bool)
(declare-var e Bool)
(declare-var g Bool)
(constraint (= (f a b c d e g) (xor a b c d e)))
(check-synth)
