; Every input has to arrive at its own depth.
; expect: solved
(set-logic BV)
(synth-fun f ((a Bool) (b Bool) (c Bool) (d Bool) (e Bool) (g Bool)) Bool
  ((L0 Bool) (L1 Bool) (L2 Bool) (L3 Bool) (L4 Bool))
  ((L0 Bool ((and L1 L1) (or L1 L1) (xor L1 L1) (not L1)))
   (L1 Bool ((and L2 L2) (or L2 L2) (xor L2 L2) (not L2)))
   (L2 Bool ((and L3 L3) (or L3 L3) (xor L3 L3) (not L3) a))
   (L3 Bool ((and L4 L4) (or L4 L4) (xor L4 L4) (not L4) b c d))
   (L4 Bool (e g))))
(declare-var a Bool)
(declare-var b Bool)
(declare-var c Bool)
(declare-var d Bool)
(declare-var e Bool)
(declare-var g Bool)
(constraint (= (f a b c d e g) (xor (and a (xor b c)) (or d (and e g)))))
(check-synth)
